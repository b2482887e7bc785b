/* The memory may be that of a build that cannot be seen, as in another container. So the last job steps back, and
 * tries again when there is more room. */
#include "exhaustion.h"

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

bool exhaustion_is_awaiting(const struct tb_governor *governor, const struct tb_job *job)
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
