/* ending.h: ends a set of processes in the order that leaves nothing half written (docs/stopping.md).
 * Pure: it is shown the tree again and again, and says which signals to send. */
#ifndef TBUILD_SUPERVISE_ENDING_H
#define TBUILD_SUPERVISE_ENDING_H

#include "tbuild/procfs.h"

/* Returns 0 or a negative errno, as tb_process_signal does. */
typedef int tb_send_signal(const struct tb_process *process, int signal);

struct tb_ending {
    pid_t root;           /* its descendants are ended; 0 for the whole tree */
    bool with_root;       /* and then the root itself */
    uint64_t after_ticks; /* children of the root that started no later than this are spared */
    uint64_t grace_ms;    /* from SIGTERM to SIGKILL; it may be cut at any time */
    uint64_t began_ms;
    struct tb_member *members;
    size_t count;
};

enum tb_ending_progress {
    TB_ENDING_FREEZING, /* step again at once */
    TB_ENDING_WAITING,  /* step again shortly */
    TB_ENDING_OVER,
};

enum tb_ending_progress tb_ending_step(struct tb_ending *ending, const struct tb_tree *tree, uint64_t now_ms,
                                       tb_send_signal *send);
/* The first part of a step, which signals nobody to end. Returns whether it froze any process. */
bool tb_ending_freeze(struct tb_ending *ending, const struct tb_tree *tree, tb_send_signal *send);
bool tb_ending_includes(const struct tb_ending *ending, const struct tb_process *process);
void tb_ending_done(struct tb_ending *ending);

#endif
