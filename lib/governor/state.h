/* state.h: the governor's state, which state.c keeps and policy.c acts on. */
#ifndef TBUILD_GOVERNOR_STATE_H
#define TBUILD_GOVERNOR_STATE_H

#include "forecast.h"
#include "headroom.h"
#include "peers.h"
#include "stall.h"

#define UNLIMITED_KIB ((uint64_t)1 << 40)

struct tb_governor {
    void (*obey)(void *, struct tb_job *, enum tb_order);
    void *data;
    uint64_t seed;
    struct tb_governor_limits limits;
    struct tb_job *admitted; /* in order of admission */
    struct tb_job *waiting;  /* evicted jobs, then the others in order of arrival */
    struct tb_headroom headroom;
    struct tb_forecast forecasts[TB_JOB_CLASSES];
    struct tb_peers peers;
    struct tb_governor_state totals;
    /* What jobs may hold together: under --memory, beside all else on the machine, and with other builds' jobs */
    uint64_t own_capacity_kib, machine_capacity_kib, shared_capacity_kib;
    uint64_t least_others_kib;
    struct tb_stall stall;
    uint64_t now_ms, observed_ms;
    bool observed; /* since the last decision */
};

/* What jobs may hold together once other builds' jobs have ended. */
static inline uint64_t state_whole_capacity_kib(const struct tb_governor *governor)
{
    return TB_MIN(governor->own_capacity_kib, governor->shared_capacity_kib);
}

/* Credits the running jobs with the time since the last call. */
void state_pass_time(struct tb_governor *governor, uint64_t now_ms);
/* Puts the job into the state that the order leads to, and has the caller carry it out. */
void state_order(struct tb_governor *governor, struct tb_job *job, enum tb_order order);
bool state_is_anyone_leaving(const struct tb_governor *governor);

#endif
