/* Finds a process's descendants by their parents' ids. /proc/PID/task/TID/children would be quicker, but it is
 * optional, and skips entries while processes exit. */
#include "tbuild/sys.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

enum { OUTSIDER = -1 /* and so the parent index of a guest */, UNDECIDED = -2, UNVISITED = -3 };

struct entry {
    pid_t pid;
    ino_t inode; /* of /proc/PID: a process that reuses the pid gets a new one */
    int place;   /* its index in the tree, or one of the above */
};

struct tb_scanner {
    pid_t root, adopter;
    struct entry *entries; /* sorted by pid */
    size_t count;
    pid_t *guests;
    size_t guest_count;
    struct tb_tree tree;
    size_t tree_capacity;
};

struct tb_scanner *tb_scanner_new(pid_t root)
{
    struct tb_scanner *scanner = tb_alloc(sizeof *scanner);

    scanner->root = root;
    return scanner;
}

static int by_pid(const void *a, const void *b)
{
    return ((const struct entry *)a)->pid - ((const struct entry *)b)->pid;
}

static struct entry *find_entry(const struct tb_scanner *scanner, pid_t pid)
{
    struct entry key = {.pid = pid};

    return scanner->count > 0 ? bsearch(&key, scanner->entries, scanner->count, sizeof key, by_pid) : NULL;
}

/* Lists every process. One that was an outsider still is: no process gains an ancestor. */
static void list_entries(struct tb_scanner *scanner)
{
    size_t count = 0, capacity = scanner->count + 64;
    struct entry *entries = tb_resize(NULL, capacity, sizeof *entries);
    DIR *proc = opendir("/proc");

    for (struct dirent *file; proc && (file = readdir(proc));) {
        pid_t pid = strtol(file->d_name, NULL, 10);
        const struct entry *known = find_entry(scanner, pid);
        bool outsider = known && known->inode == file->d_ino && known->place == OUTSIDER;

        if (pid <= 0)
            continue;
        if (count == capacity)
            entries = tb_resize(entries, capacity *= 2, sizeof *entries);
        entries[count++] = (struct entry){pid, file->d_ino, outsider ? OUTSIDER : UNVISITED};
    }
    if (proc)
        closedir(proc);
    qsort(entries, count, sizeof *entries, by_pid);
    free(scanner->entries);
    scanner->entries = entries;
    scanner->count = count;
}

static int add_to_tree(struct tb_scanner *scanner, const struct tb_process *process)
{
    struct tb_tree *tree = &scanner->tree;

    if (tree->count == scanner->tree_capacity) {
        scanner->tree_capacity = scanner->tree_capacity * 2 + 16;
        tree->items = tb_resize(tree->items, scanner->tree_capacity, sizeof *tree->items);
    }
    tree->items[tree->count] = *process;
    return tree->count++;
}

static size_t find_guest(const struct tb_scanner *scanner, pid_t pid)
{
    size_t at = 0;

    while (at < scanner->guest_count && scanner->guests[at] != pid)
        at++;
    return at;
}

static bool is_shared_server(const struct tb_process *process)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv vars = {0};

    if (tb_equal(process->name, "sccache"))
        tb_process_words(process->pid, "environ", &vars);
    return tb_vars_get(&vars, "SCCACHE_START_SERVER") != NULL;
}

/* Places the parent first. One that exits in the middle of the scan leaves its child undecided until the next. */
static int place(struct tb_scanner *scanner, struct entry *entry) /* NOLINT(misc-no-recursion) */
{
    struct tb_process process;

    if (!entry || entry->place != UNVISITED)
        return entry ? entry->place : UNDECIDED;
    entry->place = UNDECIDED;
    if (tb_process_read(entry->pid, &process) < 0 || process.state == 'Z' || process.state == 'X')
        return UNDECIDED;
    if (entry->pid == scanner->root || process.parent == 0 || is_shared_server(&process))
        return entry->place = OUTSIDER;
    if (process.parent != scanner->root && process.parent != scanner->adopter) {
        process.parent_index = place(scanner, find_entry(scanner, process.parent));
        if (process.parent_index >= 0)
            scanner->tree.items[process.parent_index].has_children = true;
        else if (process.parent_index != OUTSIDER || find_guest(scanner, entry->pid) == scanner->guest_count)
            return entry->place = process.parent_index;
    }
    return entry->place = add_to_tree(scanner, &process);
}

const struct tb_tree *tb_scan(struct tb_scanner *scanner)
{
    list_entries(scanner);
    scanner->tree.count = 0;
    for (size_t i = 0; i < scanner->count; i++)
        place(scanner, &scanner->entries[i]);
    return &scanner->tree;
}

const struct tb_tree *tb_scanner_tree(const struct tb_scanner *scanner)
{
    return &scanner->tree;
}

int tb_scanner_find(const struct tb_scanner *scanner, pid_t pid)
{
    const struct entry *entry = find_entry(scanner, pid);

    return entry ? TB_MAX(entry->place, -1) : -1;
}

/* The scan marks the children that the caller has already as outsiders. */
void tb_scanner_include_adopted(struct tb_scanner *scanner)
{
    tb_scan(scanner);
    scanner->adopter = getpid();
}

void tb_scanner_set_root(struct tb_scanner *scanner, pid_t root)
{
    scanner->root = root;
}

void tb_scanner_add_guest(struct tb_scanner *scanner, pid_t pid)
{
    struct entry *entry = find_entry(scanner, pid);

    scanner->guests = tb_resize(scanner->guests, scanner->guest_count + 1, sizeof pid);
    scanner->guests[scanner->guest_count++] = pid;
    if (entry && entry->place == OUTSIDER)
        entry->place = UNDECIDED;
}

void tb_scanner_remove_guest(struct tb_scanner *scanner, pid_t pid)
{
    size_t at = find_guest(scanner, pid);

    if (at < scanner->guest_count)
        scanner->guests[at] = scanner->guests[--scanner->guest_count];
}

void tb_scanner_free(struct tb_scanner *scanner)
{
    if (!scanner)
        return;
    free(scanner->entries);
    free(scanner->guests);
    free(scanner->tree.items);
    free(scanner);
}

int tb_tree_find(const struct tb_tree *tree, pid_t pid)
{
    for (size_t i = 0; i < tree->count; i++)
        if (tree->items[i].pid == pid)
            return i;
    return -1;
}

bool tb_tree_holds(const struct tb_tree *tree, const struct tb_process *process)
{
    int at = tb_tree_find(tree, process->pid);

    return at >= 0 && tb_process_is(&tree->items[at], process);
}

bool tb_tree_is_below(const struct tb_tree *tree, int at, int ancestor)
{
    while (at >= 0 && tree->items[at].parent_index != ancestor)
        at = tree->items[at].parent_index;
    return at >= 0;
}
