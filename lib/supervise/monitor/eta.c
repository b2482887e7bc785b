#include "eta.h"

enum {
    SHORTEST_PACE_MS = 5000,
    SHORTEST_TREND_MS = 60000,
    DISK_NOTICE_MS = 15 * 60000,
    LOW_DISK_KIB = 200 << 10, /* one of PyTorch's libraries can be this large */
};

static double fraction_of(struct tb_progress progress)
{
    return progress.total > 0 ? (double)progress.done / progress.total : progress.percent / 100.0;
}

/* Remembered jobs stand for those to come as far as they reach, and the rest are like those so far. */
static double work_left_ms(struct tb_work work, double jobs_left, double mean_ms)
{
    double remembered = TB_MIN(jobs_left, work.outstanding_jobs);

    return (remembered > 0 ? remembered * work.outstanding_ms / work.outstanding_jobs : 0) +
           (jobs_left - remembered) * mean_ms;
}

int64_t tb_pace_update(struct tb_pace *pace, struct tb_progress progress, struct tb_work work, uint64_t now_ms)
{
    double fraction = fraction_of(progress);

    if (progress.percent < 0)
        return -1;
    /* Progress that falls far back belongs to the next stage of the build. */
    if (!pace->begun || fraction < pace->last_fraction - 0.2)
        *pace = (struct tb_pace){.begun = true, .began_ms = now_ms, .first_fraction = fraction, .first_work = work};
    pace->last_fraction = fraction;

    double gained = fraction - pace->first_fraction, spent_ms = now_ms - pace->began_ms;
    if (gained <= 0 || spent_ms < SHORTEST_PACE_MS)
        return -1;
    double jobs = work.jobs - pace->first_work.jobs, done_ms = work.done_ms - pace->first_work.done_ms;
    if (jobs == 0 || done_ms == 0)
        return spent_ms * (1 - fraction) / gained;
    return spent_ms * work_left_ms(work, jobs * (1 - fraction) / gained, done_ms / jobs) / done_ms;
}

bool tb_disk_trend_update(struct tb_disk_trend *trend, uint64_t free_kib, uint64_t now_ms)
{
    if (free_kib >= trend->most_free_kib) {
        trend->most_free_kib = free_kib;
        trend->most_free_ms = now_ms;
    }
    double used_kib = trend->most_free_kib - free_kib, span_ms = now_ms - trend->most_free_ms;
    bool filling = span_ms >= SHORTEST_TREND_MS && used_kib * DISK_NOTICE_MS > free_kib * span_ms;

    if (trend->warned || !(filling || free_kib < LOW_DISK_KIB))
        return false;
    return trend->warned = true;
}
