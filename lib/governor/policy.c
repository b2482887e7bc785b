/* Capacity is shared out in order of admission: each job claims its expected peak from what the older jobs leave. A job
 * that gets only part of its claim runs until it has used that up, and is paused; it loses nothing, and has a head
 * start when an older job ends. Eviction is for when the forecasts were wrong. */
#include "state.h"

enum {
    HEAD_START_SHARE = 2,      /* a job starts on half of its claim; on less it is mostly evicted again */
    MOST_OVERTAKEN = 8,        /* smaller jobs may pass a waiting one so often */
    EVICTIONS_TO_PROTECT = 2,  /* after so many, others are evicted first */
    MOST_EVICTIONS = 3,        /* after so many, it waits to be the oldest */
    MOST_CANDIDATES = 64,      /* only so many are looked at */
    RELEASES_TO_PROTECT = 2,   /* twice, nothing moved without it: the build needs it, whatever the limit */
    UNKNOWN_PAUSE_MS = 30000,  /* in all, for a program that somebody may be timing */
    CROWDED_OUT_MS = 60000,    /* a lone job waits so long for other programs to give memory back */
    MOST_CROWDED_OUT = 10,     /* and so many times */
    GROWTH_KIB_PER_MS = 400,   /* three times the most that was seen of one of PyTorch's compile jobs */
    ASSUMED_GROWERS = 4,       /* for what has started since the last sample */
    SHORTEST_INTERVAL_MS = 15, /* between observations */
    HOLDING_INTERVAL_MS = 200,
    LONGEST_INTERVAL_MS = 1000,
};

static void tell(const struct tb_governor *governor, struct tb_job *job, enum tb_order what)
{
    governor->obey(governor->data, job, what);
}

static void order(struct tb_governor *governor, struct tb_job *job, enum tb_order what, enum tb_job_state state)
{
    job->state = state;
    governor->totals.pauses += what == TB_ORDER_PAUSE;
    governor->totals.evictions += what == TB_ORDER_EVICT;
    job->evictions += what == TB_ORDER_EVICT;
    if (state == TB_JOB_RUNNING)
        tb_stall_reset(&governor->stall, governor->now_ms);
    tell(governor, job, what);
}

static void update_claim(const struct tb_governor *governor, struct tb_job *job)
{
    uint64_t capacity_kib = governor->totals.capacity_kib;

    if (job->threads > 0)
        job->claim_kib = tb_forecast_peak(&governor->thread_forecast, job, job->thread_kib);
    else
        job->claim_kib = tb_forecast_peak(&governor->forecast, job, TB_MIN(capacity_kib / 8, 256 * MIB));
    /* A job that the kernel killed runs alone. */
    if (job->reruns > 0)
        job->claim_kib = TB_MAX(job->claim_kib, capacity_kib);
}

/* Its threads would not fit even if it ran alone. On one it takes longer, and makes the same machine code. */
static void shrink_if_too_big(struct tb_governor *governor, struct tb_job *job)
{
    if (job->threads < 2 || !(job->outgrew || job->reruns > 0 || job->claim_kib > governor->totals.capacity_kib))
        return;
    tell(governor, job, TB_ORDER_ONE_THREAD);
    job->peak_kib /= job->threads;
    job->remembered_kib /= job->threads;
    job->threads = 1;
    update_claim(governor, job);
}

static bool loses_less(const struct tb_job *job, const struct tb_job *other)
{
    bool protected = job->evictions + job->reruns >= EVICTIONS_TO_PROTECT;

    if (protected != (other->evictions + other->reruns >= EVICTIONS_TO_PROTECT))
        return !protected;
    return job->worked_ms <= other->worked_ms;
}

/* The oldest job of its kind is never paused or evicted for another, so one always runs. */
static bool is_oldest(const struct tb_governor *governor, const struct tb_job *job)
{
    for (const struct tb_job *other = governor->admitted; other && other != job; other = other->next)
        if (other->gated == job->gated && other->state != TB_JOB_LEAVING)
            return false;
    return true;
}

static bool may_evict(const struct tb_governor *governor, const struct tb_job *job)
{
    if (job->releases >= RELEASES_TO_PROTECT && !governor->headroom.exhausted)
        return false;
    return job->restartable && job->state != TB_JOB_LEAVING && job->rss_kib > 0 && !is_oldest(governor, job);
}

static struct tb_job *choose_victim(const struct tb_governor *governor)
{
    struct tb_job *victim = NULL;

    for (struct tb_job *job = governor->admitted; job; job = job->next)
        if (may_evict(governor, job) && (!victim || loses_less(job, victim)))
            victim = job;
    return victim;
}

static void evict_excess(struct tb_governor *governor)
{
    struct tb_job *victim;

    for (struct tb_job *job = governor->admitted; job; job = job->next) {
        if (job->threads > 1 && job->restartable && job->state != TB_JOB_LEAVING &&
            job->rss_kib > governor->totals.capacity_kib) {
            job->outgrew = true;
            order(governor, job, TB_ORDER_EVICT, TB_JOB_LEAVING);
        }
    }
    while (tb_governor_state(governor).jobs_kib > governor->totals.capacity_kib && (victim = choose_victim(governor)))
        order(governor, victim, TB_ORDER_EVICT, TB_JOB_LEAVING);
}

static bool is_anyone_leaving(const struct tb_governor *governor)
{
    const struct tb_job *job = governor->admitted;

    while (job && job->state != TB_JOB_LEAVING)
        job = job->next;
    return job != NULL;
}

/* Nothing is left to evict. Where other programs have taken the memory, they may give it back. */
static void face_exhaustion(struct tb_governor *governor)
{
    struct tb_job *biggest = governor->admitted;

    for (struct tb_job *job = biggest; job; job = job->next)
        if (job->rss_kib > biggest->rss_kib)
            biggest = job;
    if (!biggest || biggest->rss_kib == 0 || is_anyone_leaving(governor))
        return;

    bool crowded_out = governor->machine_capacity_kib < governor->best_machine_capacity_kib * 2 / 3;
    if (biggest->rss_kib < tb_governor_state(governor).jobs_kib * 9 / 10) {
        tell(governor, biggest, TB_ORDER_TOO_MANY);
    } else if (crowded_out && biggest->restartable && biggest->evictions < MOST_CROWDED_OUT) {
        biggest->wait_for_capacity_kib = governor->best_machine_capacity_kib * 3 / 4;
        biggest->wait_until_ms = governor->now_ms + CROWDED_OUT_MS;
        order(governor, biggest, TB_ORDER_EVICT, TB_JOB_LEAVING);
    } else if (!crowded_out || biggest->restartable) {
        tell(governor, biggest, TB_ORDER_TOO_BIG);
    }
}

/* --memory binds only gated jobs. The parent of any other may see a pause, or be timing it. */
static uint64_t capacity_for(const struct tb_governor *governor, const struct tb_job *job)
{
    return job->gated ? governor->totals.capacity_kib : governor->machine_capacity_kib;
}

/* What the older jobs leave of the capacity. */
static uint64_t share_of(const struct tb_governor *governor, const struct tb_job *job)
{
    return tb_less(capacity_for(governor, job), tb_forecast_older_jobs(governor->admitted, job));
}

/* A forecast is reason enough only for a compiler. For anything else, memory must be nearly gone. */
static bool may_pause(const struct tb_governor *governor, const struct tb_job *job)
{
    if (job->released || is_oldest(governor, job))
        return false;
    return job->known || (job->paused_ms < UNKNOWN_PAUSE_MS &&
                          governor->headroom.spare_kib < (int64_t)capacity_for(governor, job) / 4);
}

static void pause_and_resume(struct tb_governor *governor)
{
    uint64_t claimed_kib = tb_governor_state(governor).claimed_kib;

    for (struct tb_job *job = governor->admitted; job; job = job->next) {
        if (job->state != TB_JOB_PAUSED && !job->growing)
            continue;
        bool bound = claimed_kib > capacity_for(governor, job) && may_pause(governor, job);
        uint64_t share_kib = bound ? share_of(governor, job) : UNLIMITED_KIB;
        uint64_t worth_resuming_kib = capacity_for(governor, job) / 32;
        bool fits = job->claim_kib <= share_kib;

        if (job->state == TB_JOB_PAUSED && (fits || job->rss_kib + worth_resuming_kib < share_kib))
            order(governor, job, TB_ORDER_RESUME, TB_JOB_RUNNING);
        else if (job->state == TB_JOB_RUNNING && !fits && job->rss_kib >= share_kib)
            order(governor, job, TB_ORDER_PAUSE, TB_JOB_PAUSED);
    }
}

static void admit(struct tb_governor *governor, struct tb_job *job)
{
    state_admit(governor, job);
    job->overtaken = 0;
    order(governor, job, TB_ORDER_ADMIT, TB_JOB_RUNNING);
}

static bool is_crowded_out(const struct tb_governor *governor, const struct tb_job *job)
{
    return governor->now_ms < job->wait_until_ms && governor->machine_capacity_kib < job->wait_for_capacity_kib;
}

static bool fits_whole(const struct tb_governor *governor, const struct tb_job *job)
{
    return job->evictions < MOST_EVICTIONS && job->claim_kib <= share_of(governor, job);
}

/* The first in line, if it fits whole; else a later one that does; else the first, with a head start. */
static struct tb_job *choose_entrant(struct tb_governor *governor)
{
    struct tb_job *first = governor->waiting;

    if (!first || is_crowded_out(governor, first))
        return NULL;
    if (fits_whole(governor, first) || (is_oldest(governor, first) && !is_anyone_leaving(governor)))
        return first;
    struct tb_job *job = first->overtaken < MOST_OVERTAKEN ? first->next : NULL;
    for (int candidates = 0; job && candidates < MOST_CANDIDATES; job = job->next, candidates++) {
        if (fits_whole(governor, job)) {
            first->overtaken++;
            return job;
        }
    }
    bool may_try = first->reruns == 0 && first->evictions < EVICTIONS_TO_PROTECT;
    return may_try && first->claim_kib / HEAD_START_SHARE <= share_of(governor, first) ? first : NULL;
}

static void admit_what_fits(struct tb_governor *governor)
{
    for (struct tb_job *job; (job = choose_entrant(governor));)
        admit(governor, job);
    for (struct tb_job *job = governor->waiting; job; job = job->next) {
        if (!job->announced)
            tell(governor, job, TB_ORDER_HOLD);
        job->announced = true;
    }
}

void tb_governor_release(struct tb_governor *governor, uint64_t now_ms)
{
    struct tb_job *job = governor->admitted;

    state_pass_time(governor, now_ms);
    while (job && job->state != TB_JOB_PAUSED)
        job = job->next;
    if (!job && !(job = governor->waiting))
        return;
    job->released = true;
    job->releases++;
    if (job->state == TB_JOB_PAUSED)
        order(governor, job, TB_ORDER_RESUME, TB_JOB_RUNNING);
    else
        admit(governor, job);
}

/* Soon enough that the running jobs cannot use up what is left in between. */
static uint64_t next_interval_ms(const struct tb_governor *governor)
{
    struct tb_governor_state state = tb_governor_state(governor);
    uint64_t room_kib = tb_less(state.capacity_kib, state.jobs_kib);

    /* With one job there is nothing to evict, and only the machine's own brink to watch. */
    if (room_kib == 0 && state.running == 1 && !governor->admitted->next)
        room_kib = TB_MAX(governor->headroom.spare_kib, (int64_t)(64 * MIB));
    uint64_t interval_ms = room_kib / GROWTH_KIB_PER_MS / TB_MAX(state.running, ASSUMED_GROWERS);
    return TB_CLAMP(interval_ms, SHORTEST_INTERVAL_MS, state.held > 0 ? HOLDING_INTERVAL_MS : LONGEST_INTERVAL_MS);
}

uint64_t tb_governor_decide(struct tb_governor *governor, uint64_t now_ms)
{
    state_pass_time(governor, now_ms);
    for (struct tb_job *job = governor->admitted; job; job = job->next)
        update_claim(governor, job);
    for (struct tb_job *job = governor->waiting; job; job = job->next) {
        update_claim(governor, job);
        shrink_if_too_big(governor, job);
    }

    if (governor->observed) {
        evict_excess(governor);
        if (governor->headroom.exhausted)
            face_exhaustion(governor);
        if (governor->admitted && tb_stall_is_due(&governor->stall, governor->headroom.thrashing, now_ms))
            tb_governor_release(governor, now_ms);
    }
    governor->observed = false;
    pause_and_resume(governor);
    admit_what_fits(governor);
    return next_interval_ms(governor);
}
