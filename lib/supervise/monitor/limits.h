/* limits.h: all that is looked at once a second. The time limit and hangs are its own part. */
#ifndef TBUILD_SUPERVISE_LIMITS_H
#define TBUILD_SUPERVISE_LIMITS_H

#include "status.h"
#include "surroundings.h"

/* Zeroed but for the jobs, here and in its surroundings. */
struct tb_limits {
    struct tb_jobs *jobs;
    struct tb_surroundings surroundings;
    bool log_ended;

    /* Of the present attempt */
    uint64_t due_ms, progress_ms, fingerprint;
    struct tb_pace pace;
};

/* What the other parts have seen. */
struct tb_activity {
    struct tb_progress progress;
    uint64_t active_ms; /* when the build last wrote output or asked for a job */
    bool is_prompting, has_terminal;
};

void tb_limits_begin_attempt(struct tb_limits *limits);
bool tb_limits_are_due(struct tb_limits *limits); /* if not, it has the timer set for then */
struct tb_end tb_limits_step(struct tb_limits *limits, struct tb_activity activity);
void tb_limits_check_log(struct tb_limits *limits);

#endif
