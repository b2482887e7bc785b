/* sys.h: what changes while a build runs, read from /proc and cgroups: memory and processes. */
#ifndef TBUILD_SYS_H
#define TBUILD_SYS_H

#include "tbuild/base.h"

struct tb_memory {
    uint64_t total_kib, available_kib;
    uint64_t disk_swap_kib, disk_swap_free_kib;
    uint64_t zram_kib, zram_free_kib;   /* swap that is itself kept in RAM */
    uint64_t limit_kib, limit_free_kib; /* of the cgroup with least room; both 0 when none has a limit */
    /* Counters that only grow. Where the kernel has no PSI, major faults stand in for it. */
    bool has_psi;
    uint64_t stalled_us, major_faults;
};

struct tb_memory_reader;

/* `root` goes before every path: "" for this machine. */
struct tb_memory_reader *tb_memory_reader_new(const char *root);
int tb_memory_read(const struct tb_memory_reader *reader, struct tb_memory *ret);
void tb_memory_reader_free(struct tb_memory_reader *reader);
/* How many processors' time the cgroups allow, rounded up; 0 where they set no limit. */
unsigned tb_cpu_limit(const char *root);

struct tb_process {
    pid_t pid, parent;
    uint64_t start_ticks; /* with the pid, its identity: pids are reused */
    uint64_t cpu_ticks, rss_kib;
    char state;
    char name[16];
    int parent_index;  /* in a tree; -1 for a child of the root */
    bool has_children; /* in a tree */
};

/* The live descendants of one process, parents before their children. */
struct tb_tree {
    struct tb_process *items;
    size_t count;
};

struct tb_scanner;

struct tb_scanner *tb_scanner_new(pid_t root);
/* Processes that are known to be others' are not read again. */
const struct tb_tree *tb_scan(struct tb_scanner *scanner);
const struct tb_tree *tb_scanner_tree(const struct tb_scanner *scanner); /* each scan updates it in place */
int tb_scanner_find(const struct tb_scanner *scanner, pid_t pid);        /* as tb_tree_find, but quickly */
/* From now on, new children of the caller count as the root's: those that it adopts if the root dies. */
void tb_scanner_include_adopted(struct tb_scanner *scanner);
void tb_scanner_free(struct tb_scanner *scanner);

int tb_tree_find(const struct tb_tree *tree, pid_t pid); /* its index, or -1 */
bool tb_tree_holds(const struct tb_tree *tree, const struct tb_process *process);
bool tb_tree_is_below(const struct tb_tree *tree, int at, int ancestor);

int tb_process_read(pid_t pid, struct tb_process *ret);
bool tb_process_is(const struct tb_process *a, const struct tb_process *b);
/* Signals the process unless its pid now belongs to another (-ESRCH). */
int tb_process_signal(const struct tb_process *process, int signal);
void tb_process_words(pid_t pid, const char *file, struct tb_strv *words); /* of "cmdline" or "environ" */
char *tb_process_command(pid_t pid);                                       /* for a message: quoted and cut short */
uint64_t tb_process_swap_kib(pid_t pid);
uint64_t tb_process_private_kib(pid_t pid);                 /* its RSS without files, such as the C library's code */
char *tb_process_link(pid_t pid, const char *file);         /* where "cwd" or "fd/1" leads, or NULL */
bool tb_process_has_socket(pid_t pid, const char *address); /* a Unix one: a path, or @ and an abstract name */
uint64_t tb_process_age_ms(const struct tb_process *process);
int tb_set_oom_score(int adjustment); /* of the caller */

/* Another process's heap. Opening it takes the right to trace that process. */
struct tb_heap {
    int fd;
    uintptr_t start, end;
};

int tb_heap_open(pid_t pid, struct tb_heap *ret);
bool tb_heap_contains(const struct tb_heap *heap, uintptr_t address);
/* Returns how many bytes it could read. The address may be anywhere in the process. */
size_t tb_heap_read(const struct tb_heap *heap, uintptr_t address, void *bytes, size_t length);
bool tb_heap_holds(const struct tb_heap *heap, const char *bytes, size_t length);
/* Shows `visit` each aligned place, with at least TB_HEAP_WINDOW words to read, until it returns true. */
enum { TB_HEAP_WINDOW = 16 };
bool tb_heap_search(const struct tb_heap *heap, bool (*visit)(void *data, const uintptr_t *words), void *data);
void tb_heap_close(struct tb_heap *heap);

#endif
