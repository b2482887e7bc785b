/* The list of jobs. */
#include "jobs.h"
#include "stats.h"

#include <stdlib.h>

/* A job that is smaller and shorter than this matters to no forecast. */
enum { MEMORABLE_KIB = 64 << 10, MEMORABLE_MS = 250 };

bool tb_job_owns(const struct job *job, const struct tb_tree *tree, int at)
{
    if (!job->wrapper)
        return tb_process_is(&tree->items[at], &job->process);
    while (at >= 0 && tree->items[at].parent != job->process.pid)
        at = tree->items[at].parent_index;
    return at >= 0;
}

void tb_job_signal(const struct job *job, const struct tb_tree *tree, int signal)
{
    for (size_t i = 0; i < tree->count; i++)
        if (tb_job_owns(job, tree, i) && (signal != SIGSTOP || tree->items[i].state != 'T'))
            tb_process_signal(&tree->items[i], signal);
}

struct job *tb_job_find(const struct tb_jobs *jobs, pid_t pid)
{
    struct job *job = jobs->list;

    while (job && job->process.pid != pid)
        job = job->next;
    return job;
}

struct job *tb_job_add(struct tb_jobs *jobs, struct job model)
{
    struct job *job = tb_alloc(sizeof *job);

    *job = model;
    job->next = jobs->list;
    jobs->list = job;
    tb_governor_add(jobs->governor, &job->governed, tb_now(jobs->context));
    return job;
}

void tb_job_clear(struct tb_jobs *jobs, struct job *job)
{
    if (job->governed.state == TB_JOB_PAUSED)
        tb_job_signal(job, jobs->tree, SIGCONT);
    tb_kill_tree_done(&job->eviction);
    tb_unfinished_drop(jobs->unfinished, job->ticket);
    job->ticket = 0;
}

static void remember(struct tb_jobs *jobs, const struct job *job)
{
    struct tb_stats *stats = &jobs->context->settings.result->stats;
    uint64_t peak_kib = job->governed.peak_kib, worked_ms = job->governed.worked_ms;

    tb_stats_add_job(stats, job->file, peak_kib, worked_ms);
    jobs->done_ms += job->governed.remembered_ms > 0 ? job->governed.remembered_ms : worked_ms;
    /* Remembered, they would count as work still to come. */
    if (tb_is_configure_probe(job->file) || tb_is_configure_probe(job->output))
        return;
    stats->compiled_for_gpu |= job->targets_gpu;
    if (job->governed.threads < job->nvcc.threads) /* its next request will have them all again */
        peak_kib *= job->nvcc.threads;
    if (job->governed.remembered_ms > 0 || peak_kib >= MEMORABLE_KIB || worked_ms >= MEMORABLE_MS)
        tb_job_history_store(
            jobs->history, (struct tb_job_size){job->key, TB_MIN(peak_kib, UINT32_MAX), TB_MIN(worked_ms, UINT32_MAX)});
}

void tb_job_remove(struct tb_jobs *jobs, struct job *job, uint64_t peak_kib)
{
    struct job **link = &jobs->list;

    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    tb_job_clear(jobs, job);
    tb_governor_remove(jobs->governor, &job->governed, peak_kib, tb_now(jobs->context));
    if (job->wrapper) {
        job->wrapper->data = NULL;
        if (peak_kib > 0)
            remember(jobs, job);
    }
    tb_buf_done(&job->failure);
    free(job->file);
    free(job->output);
    free(job);
}
