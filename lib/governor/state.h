/* state.h: the governor's state, which state.c keeps and policy.c acts on. */
#ifndef TBUILD_GOVERNOR_STATE_H
#define TBUILD_GOVERNOR_STATE_H

#include "forecast.h"
#include "headroom.h"
#include "stall.h"

#define UNLIMITED_KIB ((uint64_t)1 << 40)

struct tb_governor {
    void (*obey)(void *, struct tb_job *, enum tb_order);
    void *data;
    uint64_t limit_kib;
    struct tb_job *admitted; /* in order of admission */
    struct tb_job *waiting;  /* evicted jobs, then the others in order of arrival */
    struct tb_headroom headroom;
    struct tb_forecast forecast, thread_forecast; /* of other jobs, and of one thread of nvcc */
    struct tb_governor_state totals;
    uint64_t best_machine_capacity_kib, machine_capacity_kib;
    struct tb_stall stall;
    uint64_t now_ms, observed_ms;
    bool observed; /* since the last decision */
};

/* Credits the running jobs with the time since the last call. */
void state_pass_time(struct tb_governor *governor, uint64_t now_ms);
/* Moves a waiting job behind those admitted. */
void state_admit(struct tb_governor *governor, struct tb_job *job);

#endif
