#include "admission.h"
#include "exhaustion.h"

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

/* One that cannot be evicted would keep what it has taken, if the older jobs need that after all. And once it has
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
        if (fits(governor, older, job, 100)) {
            first->overtaken++;
            return job;
        }
    }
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
