/* eta.h: what the course of a build says about its future: the time left, and a disk that will fill. Pure. */
#ifndef TBUILD_SUPERVISE_ETA_H
#define TBUILD_SUPERVISE_ETA_H

#include "tbuild/diagnose.h"

/* The work of a run so far. A job weighs what it took last time, or else what it took now. */
struct tb_work {
    unsigned jobs;
    uint64_t done_ms;
    size_t outstanding_jobs; /* remembered, and not yet done */
    uint64_t outstanding_ms;
};

/* Zeroed, it has seen nothing. */
struct tb_pace {
    bool begun;
    uint64_t began_ms;
    double first_fraction, last_fraction;
    struct tb_work first_work;
};

/* The milliseconds left, or -1 while there is too little to go on. */
int64_t tb_pace_update(struct tb_pace *pace, struct tb_progress progress, struct tb_work work, uint64_t now_ms);

/* Zeroed, it has seen nothing. */
struct tb_disk_trend {
    uint64_t most_free_kib, most_free_ms;
    bool warned;
};

/* Returns true, once, when the disk is about to fill. */
bool tb_disk_trend_update(struct tb_disk_trend *trend, uint64_t free_kib, uint64_t now_ms);

#endif
