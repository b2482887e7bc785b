/* Each job claims the expected peak of its stage from what the older jobs leave. A job that gets only part of its claim
 * runs until it has used that up, and is paused; it loses nothing, and has a head start when an older job ends.
 * Eviction is for when the forecasts were wrong. */
#include "admission.h"

enum {
    RELEASES_TO_PROTECT = 2,   /* twice, nothing moved without it: the build needs it, whatever the limit */
    UNKNOWN_PAUSE_MS = 30000,  /* in all, for a program that somebody may be timing */
    GROWTH_KIB_PER_MS = 400,   /* three times the most that was seen of one of PyTorch's compile jobs */
    ASSUMED_GROWERS = 4,       /* for what has started since the last sample */
    SHORTEST_INTERVAL_MS = 15, /* between observations */
    SHARING_INTERVAL_MS = 50,  /* no message says that another build's job has ended */
    HOLDING_INTERVAL_MS = 200,
    LONGEST_INTERVAL_MS = 1000,
    BUSY_PATIENCE_MS = 600000, /* a job that spins while it waits looks like one that computes */
};

/* The claim of a job of which nothing is known at all. A wrong guess costs far more where the job cannot be evicted. */
static uint64_t guess_kib(const struct tb_job *job, uint64_t capacity_kib)
{
    if (job->threads > 0)
        return 512 * MIB;
    return job->gated && !job->restartable ? TB_MIN(capacity_kib / 2, 1024 * MIB) : TB_MIN(capacity_kib / 4, 256 * MIB);
}

static void update_claim(const struct tb_governor *governor, struct tb_job *job)
{
    uint64_t capacity_kib = state_whole_capacity_kib(governor);

    if (job->workers > 0)
        job->claim_kib = job->rss_kib;
    else
        job->claim_kib = tb_forecast_peak(&governor->forecasts[job->class], job, guess_kib(job, capacity_kib));
    /* Running alone in its build has not saved it, so it waits for other builds' jobs too. */
    if (job->reruns > 1 && job->workers == 0)
        job->claim_kib = TB_MAX(job->claim_kib, capacity_kib);
}

/* An nvcc whose threads would not fit even if it ran alone gets one thread. It then takes longer, and makes the same
 * machine code. */
static void shrink_if_too_big(struct tb_governor *governor, struct tb_job *job)
{
    if (job->threads < 2 || !(job->outgrew || job->reruns > 0 || job->claim_kib > state_whole_capacity_kib(governor)))
        return;
    state_order(governor, job, TB_ORDER_ONE_THREAD);
    job->peak_kib /= job->threads;
    job->remembered_kib /= job->threads;
    job->reached_kib /= job->threads;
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

static bool may_evict(const struct tb_governor *governor, const struct tb_job *job)
{
    if (job->releases >= RELEASES_TO_PROTECT && !governor->headroom.exhausted)
        return false;
    return job->restartable && job->state != TB_JOB_LEAVING && job->rss_kib > 0 && job->workers == 0;
}

/* It may have gone to the end of the line for a later stage. The first in line is never paused, so if that cannot be
 * evicted either, it takes the oldest's place. */
static const struct tb_job *find_oldest(const struct tb_governor *governor)
{
    const struct tb_job *oldest = NULL;

    for (const struct tb_job *job = governor->admitted; job; job = job->next)
        if (job->gated && job->workers == 0 && job->state != TB_JOB_LEAVING &&
            (!oldest || (oldest->restartable && job->admitted_ms < oldest->admitted_ms)))
            oldest = job;
    return oldest;
}

static struct tb_job *choose_victim(const struct tb_governor *governor, bool machine_is_short)
{
    const struct tb_job *oldest = find_oldest(governor);
    struct tb_job *victim = NULL;

    for (struct tb_job *job = governor->admitted; job; job = job->next) {
        if (!may_evict(governor, job) || (victim && !loses_less(job, victim)))
            continue;
        if (job != oldest || (machine_is_short && tb_peers_ahead_kib(&governor->peers, job, false) > 0))
            victim = job;
    }
    return victim;
}

static void evict(struct tb_governor *governor, struct tb_job *job, enum tb_hold hold)
{
    job->hold = hold;
    state_order(governor, job, TB_ORDER_EVICT);
}

/* Every build sees the machine run short. A build with a younger job gets half of the reserve in which to evict it. */
static void evict_excess(struct tb_governor *governor)
{
    for (struct tb_job *job = governor->admitted; job; job = job->next) {
        if (job->threads > 1 && job->restartable && job->state != TB_JOB_LEAVING &&
            job->rss_kib > state_whole_capacity_kib(governor)) {
            job->outgrew = true;
            evict(governor, job, TB_HOLD_MEMORY);
        }
    }
    for (uint64_t jobs_kib = tb_governor_state(governor).jobs_kib; jobs_kib > governor->totals.capacity_kib;) {
        uint64_t shortage_kib = tb_saturating_sub(jobs_kib, governor->machine_capacity_kib);
        struct tb_job *victim = choose_victim(governor, shortage_kib > 0);

        if (!victim || (jobs_kib <= governor->own_capacity_kib && shortage_kib < governor->headroom.margin_kib / 2 &&
                        tb_peers_have_victim(&governor->peers, victim)))
            return;
        if (shortage_kib > 0 && tb_peers_held_kib(&governor->peers, false) > 0)
            governor->peers.doubt = TB_DOUBT_NONE;
        jobs_kib -= victim->rss_kib;
        evict(governor, victim, TB_HOLD_MEMORY);
    }
}

/* A forecast is reason enough only for a compiler. For anything else, memory must be nearly gone. */
static bool may_pause(const struct tb_governor *governor, const struct tb_job *job)
{
    if (job->released || job->workers > 0)
        return false;
    return job->known || (job->paused_ms < UNKNOWN_PAUSE_MS &&
                          governor->headroom.spare_kib < (int64_t)governor->machine_capacity_kib / 4);
}

static bool should_run(const struct tb_governor *governor, const struct older_jobs *older, struct tb_job *job)
{
    if (job->workers == 0 && share_is_withheld(governor, older, job))
        return false;
    if ((job->state == TB_JOB_RUNNING && !job->growing) || !may_pause(governor, job))
        return true;
    struct share share = share_of(governor, older, job);
    uint64_t capacity_kib = job->gated ? state_whole_capacity_kib(governor) : governor->machine_capacity_kib;
    uint64_t useful_step_kib = job->state == TB_JOB_PAUSED ? capacity_kib / 32 : 0;
    /* A job grows until the next sample. Paused even just past its share, it is evicted once the older jobs peak. */
    uint64_t overshoot_kib = TB_MIN(capacity_kib / 32, 48 * MIB);

    if (job->threads > 0) /* nvcc's claims are large, and so are their errors */
        overshoot_kib += job->claim_kib / 8;
    job->hold = share.hold;
    return job->claim_kib <= share.kib || job->rss_kib + useful_step_kib + overshoot_kib < share.kib;
}

static void pause_and_resume(struct tb_governor *governor)
{
    struct older_jobs older = {0};

    for (struct tb_job *job = governor->admitted; job; older_jobs_add(&older, job), job = job->next)
        if (job->state != TB_JOB_LEAVING && should_run(governor, &older, job) != (job->state == TB_JOB_RUNNING))
            state_order(governor, job, job->state == TB_JOB_RUNNING ? TB_ORDER_PAUSE : TB_ORDER_RESUME);
}

/* Where no job runs, none is waiting for the held one. That waits for something outside the build. */
static bool is_any_running(const struct tb_governor *governor)
{
    for (const struct tb_job *job = governor->admitted; job; job = job->next)
        if (job->state == TB_JOB_RUNNING && job->workers == 0 && (job->gated || !state_first_held(governor)->gated))
            return true;
    return false;
}

static bool stall_is_overdue(const struct tb_stall *stall, uint64_t now_ms)
{
    return now_ms - stall->advanced_ms >= BUSY_PATIENCE_MS;
}

/* Thrashing explains a lack of progress, and another job would make it worse. */
static bool stall_is_due(const struct tb_stall *stall, bool thrashing, uint64_t now_ms)
{
    return stall_is_overdue(stall, now_ms) || (!thrashing && now_ms - stall->computed_ms >= IDLE_PATIENCE_MS);
}

void tb_governor_release(struct tb_governor *governor, uint64_t now_ms)
{
    struct tb_job *job = state_first_held(governor);

    state_pass_time(governor, now_ms);
    if (!job || job->state == TB_JOB_LEAVING)
        return;
    /* Whatever other builds say, a job gets a try in the end, where a failed try can be taken back. */
    if (is_any_running(governor))
        job->releases++;
    else if (job->hold != TB_HOLD_PEERS || !job->restartable || !stall_is_overdue(&governor->stall, now_ms))
        return;
    job->released = true;
    state_order(governor, job, job->state == TB_JOB_PAUSED ? TB_ORDER_RESUME : TB_ORDER_ADMIT);
}

/* The next sample comes soon enough that the running jobs cannot use up what is left in between. */
static uint64_t next_interval_ms(const struct tb_governor *governor)
{
    struct tb_governor_state state = tb_governor_state(governor);
    uint64_t room_kib = tb_saturating_sub(state.capacity_kib, state.jobs_kib);
    uint64_t holding_ms = governor->peers.count > 0 ? SHARING_INTERVAL_MS : HOLDING_INTERVAL_MS;

    /* With one job there is nothing to evict, and only the machine's own brink to watch. */
    if (room_kib == 0 && state.running == 1 && !governor->admitted->next)
        room_kib = TB_MAX(governor->headroom.spare_kib, (int64_t)(64 * MIB));
    uint64_t interval_ms =
        room_kib / GROWTH_KIB_PER_MS / TB_MAX(state.running + governor->peers.count, ASSUMED_GROWERS);
    return TB_CLAMP(interval_ms, SHORTEST_INTERVAL_MS, state.held > 0 ? holding_ms : LONGEST_INTERVAL_MS);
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
            exhaustion_face(governor);
        if (stall_is_due(&governor->stall, governor->headroom.thrashing, now_ms))
            tb_governor_release(governor, now_ms);
    }
    governor->observed = false;
    pause_and_resume(governor);
    admission_decide(governor);
    return next_interval_ms(governor);
}
