/* Each job's share of the capacity, when a waiting job starts, and when the last one steps back to wait again. */
#include "admission.h"

enum { MOST_TIMED_JOBS = 24 }; /* the cost of weighing their times grows with its square */

void older_jobs_add(struct older_jobs *older, const struct tb_job *job)
{
    older->count++;
    if (job->state == TB_JOB_LEAVING)
        return;
    older->claims_kib += job->claim_kib;
    if (job->workers > 0)
        return;
    older->gated += job->gated;
    older->ungated += !job->gated;
    older->has_rerun |= job->reruns > 0;
    older->running += job->gated && job->state == TB_JOB_RUNNING;
    older->computing += job->state == TB_JOB_RUNNING && (job->runnable || job->rss_kib == 0);
}

/* Starting more jobs than will fit together risks an eviction, and gains time only on a core that would be idle. */
static bool may_overcommit(const struct tb_governor *governor, const struct older_jobs *older)
{
    return governor->limits.cores == 0 || older->computing < governor->limits.cores;
}

bool older_jobs_are_none(const struct older_jobs *older, const struct tb_job *job)
{
    return (job->gated ? older->gated : older->ungated) == 0;
}

/* --memory binds only gated jobs. The parent of any other may see a pause, or be timing it. */
struct share share_of(const struct tb_governor *governor, const struct older_jobs *older, const struct tb_job *job)
{
    uint64_t peers_kib = job->gated ? tb_peers_ahead_kib(&governor->peers, job, !older->has_turn) : 0,
             older_kib = older->claims_kib;
    uint64_t own_kib = job->gated ? governor->own_capacity_kib : governor->machine_capacity_kib;
    uint64_t shared_kib = tb_saturating_sub(governor->shared_capacity_kib, peers_kib);

    if (older_jobs_are_none(older, job))
        return (struct share){peers_kib > 0 ? tb_saturating_sub(shared_kib, older_kib) : UNLIMITED_KIB, TB_HOLD_PEERS};
    uint64_t capacity_kib = TB_MIN(own_kib, shared_kib);
    if (older_kib + job->claim_kib > capacity_kib && older->count <= MOST_TIMED_JOBS && may_overcommit(governor, older))
        older_kib = tb_forecast_older_jobs(governor->admitted, job);
    return (struct share){tb_saturating_sub(capacity_kib, older_kib),
                          peers_kib > 0 && shared_kib < own_kib ? TB_HOLD_PEERS : TB_HOLD_MEMORY};
}

bool share_is_withheld(const struct tb_governor *governor, const struct older_jobs *older, struct tb_job *job)
{
    if (!job->gated)
        return false;
    if (governor->limits.disk_is_full && job->state == TB_JOB_WAITING) /* one that ends frees its temporary files */
        job->hold = TB_HOLD_DISK;
    else if (governor->now_ms < governor->headroom.rest_until_ms)
        job->hold = TB_HOLD_PRESSURE;
    else if (governor->limits.jobs > 0 && older->running >= governor->limits.jobs && !job->released)
        job->hold = TB_HOLD_JOB_LIMIT;
    else if ((job->reruns > 0 ? older->gated > 0 : older->has_rerun) && !job->released)
        job->hold = TB_HOLD_RERUN;
    else
        return false;
    return true;
}

enum {
    WAIT_STEP_MS = 30000, /* each wait that brings no room is so much longer than the one before */
    MOST_VAIN_WAITS = 10,
    MOST_RERUNS = 2,
    LONGEST_BACKOFF_MS = 60000,
};

static bool has_room(const struct tb_governor *governor, const struct tb_job *job)
{
    return governor->machine_capacity_kib >= job->awaits.capacity_kib;
}

/* Whether the job still waits for other programs to give memory back. */
static bool exhaustion_is_awaiting(const struct tb_governor *governor, const struct tb_job *job)
{
    return governor->now_ms < (has_room(governor, job) ? job->awaits.from_ms : job->awaits.until_ms);
}

/* An idle machine's own programs hold less than a third of it, and do not come and go. */
static bool may_fit_idle_machine(const struct tb_governor *governor)
{
    uint64_t total_kib = governor->headroom.total_kib;

    return governor->totals.others_kib > TB_MIN(total_kib / 3, governor->least_others_kib + total_kib / 8);
}

/* Two builds that step back together must not return together. */
static uint64_t draw_backoff_ms(struct tb_governor *governor, const struct tb_job *job)
{
    governor->seed = governor->seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (governor->seed >> 33) % (TB_MIN(2 * job->worked_ms, LONGEST_BACKOFF_MS) + 1);
}

static void await_room(struct tb_governor *governor, struct tb_job *job, enum tb_hold hold)
{
    job->awaits.capacity_kib = job->rss_kib + job->rss_kib / 8;
    job->awaits.from_ms = governor->now_ms + draw_backoff_ms(governor, job);
    job->awaits.until_ms = governor->now_ms + (uint64_t)WAIT_STEP_MS * (job->vain_waits + 1);
    job->hold = hold;
}

/* A kill that others have brought about does not count against the job. */
bool tb_governor_killed(struct tb_governor *governor, struct tb_job *job, uint64_t now_ms)
{
    if (governor->headroom.machine_is_short && may_fit_idle_machine(governor) && job->reruns > 0 &&
        job->vain_waits < MOST_VAIN_WAITS)
        await_room(governor, job, TB_HOLD_OTHER_PROGRAMS);
    else if (job->reruns == MOST_RERUNS)
        return false;
    else
        job->reruns++;
    governor->totals.reruns++;
    tb_governor_cleared(governor, job, now_ms);
    return true;
}

/* The memory may be that of a build that cannot be seen, as in another container. So the last job steps back, and
 * tries again when there is more room. */
void exhaustion_face(struct tb_governor *governor)
{
    struct tb_job *biggest = governor->admitted;

    for (struct tb_job *job = biggest; job; job = job->next)
        if (job->rss_kib > biggest->rss_kib)
            biggest = job;
    if (!biggest || biggest->rss_kib == 0 || state_is_anyone_leaving(governor))
        return;

    bool is_for_peers = tb_peers_held_kib(&governor->peers, true) > 0;
    if (biggest->rss_kib < tb_governor_state(governor).jobs_kib * 9 / 10) {
        if (!is_for_peers)
            state_order(governor, biggest, TB_ORDER_TOO_MANY);
    } else if (!is_for_peers && !may_fit_idle_machine(governor)) {
        state_order(governor, biggest, TB_ORDER_TOO_BIG);
    } else if (biggest->restartable && !is_for_peers && biggest->vain_waits >= MOST_VAIN_WAITS) {
        state_order(governor, biggest, TB_ORDER_NO_ROOM);
    } else if (biggest->restartable) {
        await_room(governor, biggest, is_for_peers ? TB_HOLD_PEERS : TB_HOLD_OTHER_PROGRAMS);
        state_order(governor, biggest, TB_ORDER_EVICT);
    }
}

enum {
    HEAD_START_PERCENT = 30,       /* of its claim, on which a job starts; on less it is mostly evicted again */
    PEERS_HEAD_START_PERCENT = 50, /* the times of another build's jobs are not known */
    MOST_OVERTAKEN = 8,            /* smaller jobs may pass a waiting one so often */
    MOST_EVICTIONS = 3,            /* after so many, it waits to be the oldest of its build */
    MOST_CANDIDATES = 64,          /* only so many are looked at */
};

static struct older_jobs sum_admitted(const struct tb_governor *governor)
{
    struct older_jobs older = {0};

    for (const struct tb_job *job = governor->admitted; job; job = job->next)
        older_jobs_add(&older, job);
    return older;
}

static bool fits(const struct tb_governor *governor, const struct older_jobs *older, struct tb_job *job,
                 unsigned percent)
{
    if (exhaustion_is_awaiting(governor, job))
        return false;
    struct share share = share_of(governor, older, job);

    job->hold = share.hold;
    if (older_jobs_are_none(older, job) ? state_is_anyone_leaving(governor) : job->evictions >= MOST_EVICTIONS)
        return false;
    return job->claim_kib * percent / 100 <= share.kib;
}

/* A job that cannot be evicted would keep what it has taken, if the older jobs need that after all. And once it has
 * started, it comes before any that waits. */
static bool may_have_head_start(const struct tb_governor *governor, const struct tb_job *job)
{
    return job->restartable && job->reruns == 0 && job->evictions < EVICTIONS_TO_PROTECT &&
           !tb_peers_wait_longer(&governor->peers, job);
}

/* The first in line, if it fits whole; else a later one that does; else the first, with a head start. */
static struct tb_job *choose_entrant(struct tb_governor *governor, const struct older_jobs *older)
{
    struct tb_job *first = governor->waiting;

    if (!first || share_is_withheld(governor, older, first) || exhaustion_is_awaiting(governor, first))
        return NULL;
    if (fits(governor, older, first, 100))
        return first;
    struct tb_job *job = first->overtaken < MOST_OVERTAKEN ? first->next : NULL;
    for (int candidates = 0; job && candidates < MOST_CANDIDATES; job = job->next, candidates++) {
        if (job->reruns == 0 && fits(governor, older, job, 100)) {
            first->overtaken++;
            return job;
        }
    }
    if (!may_overcommit(governor, older))
        return NULL;
    unsigned percent = first->hold == TB_HOLD_PEERS ? PEERS_HEAD_START_PERCENT : HEAD_START_PERCENT;
    return may_have_head_start(governor, first) && fits(governor, older, first, percent) ? first : NULL;
}

void admission_decide(struct tb_governor *governor)
{
    struct older_jobs older = sum_admitted(governor);

    for (struct tb_job *job; (job = choose_entrant(governor, &older)); older_jobs_add(&older, job)) {
        older.has_turn |= !tb_peers_wait_longer(&governor->peers, job);
        state_order(governor, job, TB_ORDER_ADMIT);
    }
    for (struct tb_job *job = governor->waiting; job; job = job->next) {
        job->hold = governor->waiting->hold;
        if (!job->announced)
            state_order(governor, job, TB_ORDER_HOLD);
    }
}

/* A job that only its own build keeps waiting must not keep others waiting too. */
const struct tb_job *tb_governor_next_in_line(const struct tb_governor *governor)
{
    const struct tb_job *first = governor->waiting;

    return first && first->hold == TB_HOLD_PEERS && !exhaustion_is_awaiting(governor, first) ? first : NULL;
}
