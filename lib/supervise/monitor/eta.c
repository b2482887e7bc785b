#include "eta.h"

enum { SHORTEST_PACE_MS = 5000 };

static const double least_gain = 0.05; /* of a build that is not remembered, before anything is said */
/* How much less, and how much more, the jobs to come may weigh than those so far. Light ones tend to come first. */
static const double lighter = 0.5, heavier = 2.0;

static double fraction_of(struct tb_progress progress)
{
    return progress.total > 0 ? (double)progress.done / progress.total : progress.percent / 100.0;
}

void tb_work_add_running(struct tb_work *work, const struct tb_job *job, uint64_t fair_share_kib)
{
    work->begun_ms += tb_job_weight_ms(TB_MIN(job->worked_ms, job->remembered_ms), job->remembered_kib, fair_share_kib);
    work->longest_ms = TB_MAX(work->longest_ms, tb_less(job->remembered_ms, job->worked_ms));
}

static struct tb_time_left add_doubt(double known_ms, double guessed_ms, double fraction, uint64_t least_ms)
{
    double low_ms = known_ms + guessed_ms * lighter, likely_ms = known_ms + guessed_ms;
    double high_ms = known_ms + guessed_ms * (heavier + 2 * (1 - fraction));

    return (struct tb_time_left){true, TB_MAX(low_ms, least_ms), TB_MAX(likely_ms, least_ms),
                                 TB_MAX(high_ms, least_ms)};
}

/* Remembered jobs stand for those to come as far as they reach, and the rest are like those so far. */
struct tb_time_left tb_pace_update(struct tb_pace *pace, struct tb_progress progress, struct tb_work work,
                                   uint64_t now_ms)
{
    double fraction = fraction_of(progress);

    if (progress.percent < 0)
        return (struct tb_time_left){0};
    /* Progress that falls far back belongs to the next stage of the build. */
    if (!pace->begun || fraction < pace->last_fraction - 0.2)
        *pace = (struct tb_pace){.begun = true, .began_ms = now_ms, .first_fraction = fraction, .first_work = work};
    pace->last_fraction = fraction;

    double gained = fraction - pace->first_fraction, spent_ms = now_ms - pace->began_ms;
    double jobs = work.jobs - pace->first_work.jobs, done_ms = work.done_ms - pace->first_work.done_ms;
    if (gained <= 0 || spent_ms < SHORTEST_PACE_MS || (gained < least_gain && work.outstanding_jobs == 0))
        return (struct tb_time_left){0};
    if (jobs == 0 || done_ms == 0)
        return add_doubt(0, spent_ms * (1 - fraction) / gained, fraction, 0);

    double jobs_left = jobs * (1 - fraction) / gained, remembered = TB_MIN(jobs_left, work.outstanding_jobs);
    double speed = (done_ms + tb_less(work.begun_ms, pace->first_work.begun_ms)) / spent_ms;
    double known_ms = remembered > 0 ? remembered * work.outstanding_ms / work.outstanding_jobs : 0;
    return add_doubt(TB_MAX(known_ms - work.begun_ms, 0) / speed, (jobs_left - remembered) * done_ms / jobs / speed,
                     fraction, work.longest_ms);
}
