/* monitor.h: what the supervisor checks once a second. */
#ifndef TBUILD_SUPERVISE_MONITOR_H
#define TBUILD_SUPERVISE_MONITOR_H

#include "../memory/jobs.h"

#include <stdatomic.h>

/* resources.c: free disk space, heat, and limits from `tbuild set`. The tb_disk functions are pure. */

enum { TB_WATCHED_DISKS = 2 }; /* the tree's, and that for temporary files */

/* Starts zeroed. */
struct tb_disk_trend {
    uint64_t free_kib, most_free_kib, most_free_ms;
    bool warned;
};

/* Returns whether to warn now. */
bool tb_disk_trend_update(struct tb_disk_trend *trend, uint64_t free_kib, uint64_t now_ms);
uint64_t tb_disk_trend_lasts_ms(const struct tb_disk_trend *trend, uint64_t now_ms); /* at the rate so far */

enum tb_disk_news {
    TB_DISK_NO_NEWS,
    TB_DISK_FULL,     /* jobs wait from now on */
    TB_DISK_HAS_ROOM, /* jobs stop waiting */
    TB_DISK_GIVEN_UP, /* jobs stop waiting, and will not wait again */
};

/* Starts zeroed. */
struct tb_disk_wait {
    bool is_waiting;
    size_t fullest;                      /* the disk that had least room when this wait began */
    int64_t least_kib[TB_WATCHED_DISKS]; /* free on each since then */
    uint64_t began_ms, earlier_waits_ms;
};

/* `free_kib` is negative where there is no disk to watch. `patience_ms` is for all the waits of a run together. */
enum tb_disk_news tb_disk_wait_update(struct tb_disk_wait *wait, const int64_t free_kib[TB_WATCHED_DISKS],
                                      bool job_has_failed, uint64_t patience_ms, uint64_t now_ms);

/* Starts zeroed, except for `jobs`. */
struct tb_resources {
    struct tb_jobs *jobs;
    const char *directories[TB_WATCHED_DISKS];
    struct tb_disk_trend trends[TB_WATCHED_DISKS];
    struct tb_disk_wait wait;
    uint64_t read_ms;

    /* During a reading, these belong to the disk thread. */
    enum { TB_READING_NONE, TB_READING_BEGUN, TB_READING_DONE } _Atomic reading;
    int64_t free_kib[TB_WATCHED_DISKS]; /* -1 where there is nothing to watch */
    struct tb_heat heat;
    struct tb_new_limits new_limits;
    bool job_had_failed; /* with ENOSPC, before this reading */
};

void tb_resources_begin_attempt(struct tb_resources *resources);
/* Acts on the reading of a second ago, and starts the next. */
void tb_resources_step(struct tb_resources *resources);
void tb_resources_end(struct tb_resources *resources);

/* monitor.c: the status line and time left, the timeout, and hangs. The tb_work and tb_pace functions are pure. */

/* The work of a run. A job's weight is by what it took last time, or else by what it took now. */
struct tb_work {
    unsigned jobs;
    uint64_t done_ms;
    size_t outstanding_jobs; /* remembered, and not yet done */
    uint64_t outstanding_ms;
    uint64_t begun_ms;   /* the weight of what the running jobs have done */
    uint64_t longest_ms; /* the most that a running job still needs, by the history */
    bool has_gated_job;
};

/* Starts zeroed. */
struct tb_pace {
    bool begun, has_run_remembered_job;
    uint64_t began_ms;
    double first_fraction, last_fraction;
    struct tb_work first_work;
};

void tb_work_add_running(struct tb_work *work, const struct tb_job *job, uint64_t fair_share_kib);
struct tb_time_left tb_pace_update(struct tb_pace *pace, struct tb_progress progress, struct tb_work work,
                                   uint64_t now_ms);

/* Starts zeroed, except for `jobs`, here and in `resources`. */
struct tb_monitor {
    struct tb_jobs *jobs;
    struct tb_resources resources;
    bool log_ended;

    /* Of the present attempt */
    uint64_t due_ms, progress_ms, fingerprint;
    struct tb_pace pace;
};

/* What the attempt knows of the output and the terminal. */
struct tb_activity {
    struct tb_progress progress;
    uint64_t active_ms; /* when the build last wrote output or asked for a job */
    bool is_prompting, has_terminal;
};

void tb_monitor_begin_attempt(struct tb_monitor *monitor);
bool tb_monitor_is_due(struct tb_monitor *monitor); /* if not, sets the timer */
struct tb_end tb_monitor_step(struct tb_monitor *monitor, struct tb_activity activity);
void tb_monitor_check_log(struct tb_monitor *monitor);

#endif
