/* safe_stop.h: whether a failed tool's jobs can be ended without harm to the next build (docs/stopping.md). */
#ifndef TBUILD_SUPERVISE_SAFE_STOP_H
#define TBUILD_SUPERVISE_SAFE_STOP_H

#include "../kill/targets.h"

/* One job of a make or ninja. What a build tool inside it runs is judged by itself. */
struct tb_job_facts {
    const char *script;  /* what it has been told to do so far */
    bool target_unknown; /* under make */
    struct tb_target_state target;
    unsigned abilities; /* of the programs that run in it, together */
    bool runs_build_tool;
};

bool tb_job_must_finish(const struct tb_job_facts *job); /* pure */
/* Names a job below the tool at this index that must finish, or returns NULL. Children of the tool that started no
 * later than `after_ticks` are not its jobs. */
char *tb_find_job_that_must_finish(const struct tb_tree *tree, int tool, uint64_t after_ticks);

#endif
