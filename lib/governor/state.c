/* The governor's accounts: which jobs there are, what they hold, and how much room they have. */
#include "state.h"

#include <stdlib.h>

enum { MOST_RERUNS = 2, TICK_MS = 10 };

struct tb_governor *tb_governor_new(uint64_t limit_kib, void (*obey)(void *, struct tb_job *, enum tb_order),
                                    void *data)
{
    struct tb_governor *governor = tb_alloc(sizeof *governor);

    *governor =
        (struct tb_governor){.obey = obey, .data = data, .limit_kib = limit_kib > 0 ? limit_kib : UNLIMITED_KIB};
    return governor;
}

void tb_governor_free(struct tb_governor *governor)
{
    free(governor);
}

struct tb_governor_state tb_governor_state(const struct tb_governor *governor)
{
    struct tb_governor_state state = governor->totals;

    for (const struct tb_job *job = governor->admitted; job; job = job->next) {
        if (job->state != TB_JOB_LEAVING) {
            state.jobs_kib += job->rss_kib;
            state.claimed_kib += job->claim_kib;
        }
        state.running += job->state == TB_JOB_RUNNING;
        state.held += job->state != TB_JOB_RUNNING;
    }
    for (const struct tb_job *job = governor->waiting; job; job = job->next)
        state.held++;
    return state;
}

static void append(struct tb_job **list, struct tb_job *job)
{
    while (*list)
        list = &(*list)->next;
    job->next = NULL;
    *list = job;
}

static void take_out(struct tb_governor *governor, struct tb_job *job)
{
    struct tb_job **list = job->state == TB_JOB_WAITING ? &governor->waiting : &governor->admitted;

    while (*list && *list != job)
        list = &(*list)->next;
    *list = job->next;
}

void state_pass_time(struct tb_governor *governor, uint64_t now_ms)
{
    uint64_t span_ms = tb_less(now_ms, governor->now_ms);

    for (struct tb_job *job = governor->admitted; job; job = job->next) {
        job->worked_ms += job->state == TB_JOB_RUNNING ? span_ms : 0;
        job->paused_ms += job->state == TB_JOB_PAUSED ? span_ms : 0;
    }
    if (tb_governor_state(governor).held > 0)
        governor->totals.held_ms += span_ms;
    else
        tb_stall_reset(&governor->stall, now_ms);
    governor->now_ms = now_ms;
}

void tb_governor_add(struct tb_governor *governor, struct tb_job *job, uint64_t now_ms)
{
    state_pass_time(governor, now_ms);
    job->state = job->gated ? TB_JOB_WAITING : TB_JOB_RUNNING;
    append(job->gated ? &governor->waiting : &governor->admitted, job);
}

void state_admit(struct tb_governor *governor, struct tb_job *job)
{
    take_out(governor, job);
    append(&governor->admitted, job);
}

void tb_governor_remove(struct tb_governor *governor, struct tb_job *job, uint64_t peak_kib, uint64_t now_ms)
{
    state_pass_time(governor, now_ms);
    take_out(governor, job);
    if (peak_kib > 0) {
        job->peak_kib = TB_MAX(job->peak_kib, peak_kib);
        if (job->threads > 0)
            tb_forecast_learn(&governor->thread_forecast, job->peak_kib / job->threads);
        else
            tb_forecast_learn(&governor->forecast, job->peak_kib);
    }
    if (job->known)
        tb_stall_reset(&governor->stall, now_ms);
}

void tb_governor_cleared(struct tb_governor *governor, struct tb_job *job, uint64_t now_ms)
{
    struct tb_job **place = &governor->waiting;

    state_pass_time(governor, now_ms);
    take_out(governor, job);
    governor->totals.lost_ms += job->worked_ms;
    job->state = TB_JOB_WAITING;
    job->rss_kib = job->last_rss_kib = job->highest_kib = job->last_cpu_ticks = job->worked_ms = job->peaked_ms = 0;
    job->growing = job->released = false;
    while (*place && (*place)->evictions + (*place)->reruns > job->evictions + job->reruns)
        place = &(*place)->next;
    job->next = *place;
    *place = job;
}

bool tb_governor_killed(struct tb_governor *governor, struct tb_job *job, uint64_t now_ms)
{
    if (job->reruns == MOST_RERUNS)
        return false;
    job->reruns++;
    governor->totals.reruns++;
    tb_governor_cleared(governor, job, now_ms);
    return true;
}

static void observe_progress(struct tb_governor *governor, const struct tb_job *job)
{
    uint64_t used_ms = tb_less(job->cpu_ticks, job->last_cpu_ticks) * TICK_MS;

    if (job->rss_kib > job->highest_kib)
        tb_stall_reset(&governor->stall, governor->now_ms);
    else
        tb_stall_add_work(&governor->stall, job->runnable ? governor->now_ms - governor->observed_ms : used_ms,
                          governor->now_ms);
}

static uint64_t observe_jobs(struct tb_governor *governor)
{
    uint64_t jobs_kib = 0;

    for (struct tb_job *job = governor->admitted; job; job = job->next) {
        if (job->known)
            observe_progress(governor, job);
        job->highest_kib = TB_MAX(job->highest_kib, job->rss_kib);
        job->growing = job->rss_kib > job->last_rss_kib;
        if (job->growing)
            job->peaked_ms = job->worked_ms;
        job->peak_kib = TB_MAX(job->peak_kib, job->rss_kib);
        job->last_rss_kib = job->rss_kib;
        job->last_cpu_ticks = job->cpu_ticks;
        jobs_kib += job->rss_kib;
    }
    return jobs_kib;
}

void tb_governor_observe(struct tb_governor *governor, const struct tb_memory *memory, uint64_t build_kib,
                         uint64_t now_ms)
{
    state_pass_time(governor, now_ms);
    uint64_t jobs_kib = observe_jobs(governor), capacity_kib = UNLIMITED_KIB;

    if (memory) {
        tb_headroom_update(&governor->headroom, memory, now_ms);
        capacity_kib = TB_MAX((int64_t)jobs_kib + governor->headroom.spare_kib, 0);
    }
    governor->machine_capacity_kib = capacity_kib;
    governor->best_machine_capacity_kib = TB_MAX(governor->best_machine_capacity_kib, capacity_kib);

    uint64_t tools_kib = tb_less(build_kib, jobs_kib);
    governor->totals.budget_kib = TB_MIN(capacity_kib + tools_kib, governor->limit_kib);
    governor->totals.capacity_kib = tb_less(governor->totals.budget_kib, tools_kib);
    governor->observed = true;
    governor->observed_ms = now_ms;
}
