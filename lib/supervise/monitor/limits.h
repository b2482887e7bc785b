/* limits.h: the time limit, hangs, full disks, and the status once a second. */
#ifndef TBUILD_SUPERVISE_LIMITS_H
#define TBUILD_SUPERVISE_LIMITS_H

#include "../memory/jobs.h"
#include "eta.h"

#include <stdatomic.h>

/* Zeroed but for the jobs. */
struct tb_limits {
    struct tb_jobs *jobs;
    struct tb_disk {
        const char *folder;
        _Atomic int64_t free_kib; /* set by the disk's thread; -1 where there is nothing to watch */
        struct tb_disk_trend trend;
    } disks[2];
    enum { TB_DISKS_UNREAD, TB_DISKS_READING, TB_DISKS_READ } _Atomic disk_state;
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
