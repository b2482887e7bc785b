/* The structures are GNU make's own, as far as they are needed. One is believed only if its pointers lead into the
 * heap and its pid is that of a child of this make, so an unknown version yields nothing and not nonsense. */
#include "make_jobs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_LINES = 10000, MOST_PHONY = 1 << 20, LONGEST_TEXT = 4096, HIGHEST_PID = 1 << 22 };

/* struct child, from its member `file` on */
struct child {
    uintptr_t file, batch_file, lines, rest_of_line;
    unsigned next_line;
    pid_t pid;
};

struct child_before_4_3 {
    uintptr_t file, environment, batch_file, lines, rest_of_line;
    unsigned next_line;
    int output[3];
    pid_t pid;
};

struct file {
    uintptr_t name, hashed_name, vpath, prerequisites;
};

struct dep {
    uintptr_t next, name, file;
};

struct reader {
    pid_t make;
    char *folder;
    struct tb_heap heap;
    bool sought_phony;
    uintptr_t phony; /* the prerequisites of .PHONY */
    struct tb_make_jobs jobs;
};

static bool read_at(const struct reader *reader, uintptr_t address, void *ret, size_t size)
{
    return tb_heap_contains(&reader->heap, address) && tb_heap_read(&reader->heap, address, ret, size) == size;
}

static void add_text(const struct reader *reader, uintptr_t address, struct tb_buf *text)
{
    char bytes[LONGEST_TEXT];

    tb_buf_add(text, bytes, strnlen(bytes, tb_heap_read(&reader->heap, address, bytes, sizeof bytes)));
}

static bool visit_for_phony(void *data, const uintptr_t *words)
{
    struct reader *reader = data;
    struct file file;
    char name[sizeof ".PHONY"];

    memcpy(&file, words, sizeof file);
    if (file.name != file.hashed_name || !tb_heap_contains(&reader->heap, file.prerequisites) ||
        !read_at(reader, file.name, name, sizeof name) || memcmp(name, ".PHONY", sizeof name) != 0)
        return false;
    reader->phony = file.prerequisites;
    return true;
}

/* make keeps one copy of each name, so equal names have equal addresses. */
static bool is_phony(struct reader *reader, const struct file *target)
{
    struct file file;

    if (!reader->sought_phony)
        tb_heap_search(&reader->heap, visit_for_phony, reader);
    reader->sought_phony = true;

    struct dep dep = {.next = reader->phony};
    for (int i = 0; i < MOST_PHONY && read_at(reader, dep.next, &dep, sizeof dep); i++)
        if (read_at(reader, dep.file, &file, sizeof file) && file.name == target->name)
            return true;
    return false;
}

/* For a plain file it makes no difference, and looking costs a pass over the heap. */
static char *read_target(struct reader *reader, const struct file *file)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf name = {0};
    struct stat info;

    add_text(reader, file->name, &name);
    char *path = *name.data == '/' ? tb_strdup(name.data) : tb_format("%s/%s", reader->folder, name.data);
    for (char *end = strchr(path, '\0') - 1; end > path && *end == '/'; end--)
        *end = '\0';
    if (stat(path, &info) < 0 || !S_ISDIR(info.st_mode) || !is_phony(reader, file))
        return path;
    free(path);
    return NULL;
}

static char *read_script(const struct reader *reader, const struct child *child)
{
    struct tb_buf script = {0};
    uintptr_t line;

    for (unsigned i = 0; i < child->next_line; i++) {
        if (read_at(reader, child->lines + i * sizeof line, &line, sizeof line))
            add_text(reader, line, &script);
        tb_buf_puts(&script, "\n");
    }
    return tb_buf_take(&script);
}

static bool add_if_job(struct reader *reader, const struct child *child)
{
    struct tb_make_jobs *jobs = &reader->jobs;
    struct tb_process process;
    struct file file;

    if (child->batch_file != 0 || !tb_heap_contains(&reader->heap, child->lines) || child->next_line == 0 ||
        child->next_line > MOST_LINES || child->pid <= 0 || child->pid > HIGHEST_PID)
        return false;
    if (tb_process_read(child->pid, &process) < 0 || process.parent != reader->make ||
        !read_at(reader, child->file, &file, sizeof file) || !tb_heap_contains(&reader->heap, file.name))
        return false;
    struct tb_make_job job = {child->pid, read_target(reader, &file), read_script(reader, child), file.prerequisites};
    jobs->items = tb_resize(jobs->items, jobs->count + 1, sizeof job);
    jobs->items[jobs->count++] = job;
    return true;
}

static bool visit_for_job(void *data, const uintptr_t *words)
{
    struct reader *reader = data;
    struct child child;
    struct child_before_4_3 old;

    if (!tb_heap_contains(&reader->heap, words[0]))
        return false;
    memcpy(&child, words, sizeof child);
    memcpy(&old, words, sizeof old);
    if (!add_if_job(reader, &child))
        add_if_job(reader,
                   &(struct child){old.file, old.batch_file, old.lines, old.rest_of_line, old.next_line, old.pid});
    return false;
}

/* In a chroot or a container, its paths would lead us to other files. */
static bool shares_our_root(pid_t pid)
{
    struct stat ours, theirs;
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/root/", (int)pid);
    return stat("/", &ours) == 0 && stat(path, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
           ours.st_ino == theirs.st_ino;
}

struct tb_make_jobs tb_make_jobs_read(pid_t make)
{
    struct reader reader = {.make = make, .folder = tb_process_link(make, "cwd")};

    if (reader.folder && shares_our_root(make) && tb_heap_open(make, &reader.heap) == 0) {
        tb_heap_search(&reader.heap, visit_for_job, &reader);
        tb_heap_close(&reader.heap);
    }
    free(reader.folder);
    return reader.jobs;
}

void tb_make_jobs_done(struct tb_make_jobs *jobs)
{
    for (size_t i = 0; i < jobs->count; i++) {
        free(jobs->items[i].target);
        free(jobs->items[i].script);
    }
    free(jobs->items);
    *jobs = (struct tb_make_jobs){0};
}
