#include "status.h"

static uint64_t weigh(void *jobs, struct tb_job_size size)
{
    return tb_job_weight_ms(size.duration_ms, size.peak_kib, ((struct tb_jobs *)jobs)->fair_share_kib);
}

static struct tb_work sum_work(struct tb_jobs *jobs)
{
    struct tb_work work = {.jobs = jobs->context->settings.result->stats.jobs, .done_ms = jobs->done_ms};

    work.outstanding_jobs = tb_job_history_outstanding(jobs->history, weigh, jobs, &work.outstanding_ms);
    for (const struct job *job = jobs->list; job; job = job->next)
        tb_work_add_running(&work, &job->governed, jobs->fair_share_kib);
    return work;
}

void tb_status_report(struct tb_jobs *jobs, struct tb_pace *pace, struct tb_progress progress, bool has_terminal)
{
    const struct tb_supervision *settings = &jobs->context->settings;
    struct tb_status status = {
        .progress = progress,
        .jobs = tb_governor_state(jobs->governor),
        .elapsed_ms = tb_now(jobs->context),
        .memory_kib = jobs->build_kib,
        .has_terminal = has_terminal,
    };

    status.left = tb_pace_update(pace, progress, sum_work(jobs), status.elapsed_ms);
    status.listed = tb_resize(NULL, status.jobs.running + status.jobs.held, sizeof *status.listed);
    for (const struct job *job = jobs->list; job; job = job->next)
        status.listed[status.listed_count++] = (struct tb_named_job){tb_job_listed(jobs, job), job->file};
    settings->on_status(settings->data, &status);
    free(status.listed);
}
