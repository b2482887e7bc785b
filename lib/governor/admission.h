/* admission.h: how much a job may hold, and which of the waiting jobs start. Capacity is shared out in order of
 * admission, among all builds on the machine. */
#ifndef TBUILD_GOVERNOR_ADMISSION_H
#define TBUILD_GOVERNOR_ADMISSION_H

#include "state.h"

/* A sum over the first so many of the admitted jobs. Zeroed, it is that of none. */
struct older_jobs {
    uint64_t claims_kib;
    unsigned count, gated, ungated, running; /* the last three leave out jobs that wait for their workers */
    unsigned computing;                      /* those that want a core, or have only just started */
    bool has_rerun;                          /* one of them has been killed before */
    /* One of them has only just got its turn. Those that fit beside it share that turn, or two builds in line would
     * run one job at a time. */
    bool has_turn;
};

struct share {
    uint64_t kib;
    enum tb_hold hold; /* what keeps it from being larger */
};

void older_jobs_add(struct older_jobs *older, const struct tb_job *job);
/* The oldest job of its kind gives way only to other builds, so one job on the machine always runs. */
bool older_jobs_are_none(const struct older_jobs *older, const struct tb_job *job);
/* What the older jobs leave. It is exact only where that is less than the job's claim. */
struct share share_of(const struct tb_governor *governor, const struct older_jobs *older, const struct tb_job *job);
/* Whether something other than memory keeps the job from running; then it sets the job's hold. */
bool share_is_withheld(const struct tb_governor *governor, const struct older_jobs *older, struct tb_job *job);

void admission_decide(struct tb_governor *governor);
/* Acts when memory is about to run out, and nothing is left to evict. */
void exhaustion_face(struct tb_governor *governor);

#endif
