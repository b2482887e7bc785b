/* targets.h: the target of a job that is ended. make removes a plain file, but neither a folder nor a .PRECIOUS one,
 * and the next build would take those for finished. */
#ifndef TBUILD_SUPERVISE_TARGETS_H
#define TBUILD_SUPERVISE_TARGETS_H

#include "tbuild/sys.h"

struct tb_target {
    char *path;
    uint64_t since_ms; /* by the wall clock: when its build tool started */
    bool has_prerequisites;
};

struct tb_target_state {
    bool is_folder, changed, created; /* since then */
};

uint64_t tb_target_now_ms(void);
uint64_t tb_target_since_ms(const struct tb_process *tool);
struct tb_target_state tb_target_examine(const struct tb_target *target);
/* Sees to it that the next build makes it again. Returns what it did, for a note; or NULL if there was no need.
 * What it moves goes to `aside_folder`, or failing that to a hidden name in its own folder. */
char *tb_target_invalidate(const struct tb_target *target, const char *aside_folder);

#endif
