/* Measures the machine and each job, for the governor. */
#include "jobs.h"

#include <stdlib.h>

enum {
    DAEMONS_PERIOD_MS = 60000,
    UNGATED_JOB_KIB = 16 << 10,
    MOSTLY_SHARED_KIB = 4 << 10, /* below this, a process's RSS is mostly the C library, which all have in common */
};

static uint64_t size_kib(const struct tb_process *process)
{
    return process->rss_kib < MOSTLY_SHARED_KIB ? tb_process_private_kib(process->pid) : process->rss_kib;
}

/* One that has children is waiting for them. */
static void remove_ended_ungated_jobs(struct tb_jobs *jobs)
{
    for (struct job *job = jobs->list, *next; job; job = next) {
        int at = tb_scanner_find(jobs->scanner, job->process.pid);

        next = job->next;
        if (!job->wrapper && (at < 0 || !tb_process_is(&jobs->tree->items[at], &job->process)))
            tb_job_remove(jobs, job, TB_MAX(job->governed.peak_kib, 1));
        else if (!job->governed.gated && !job->wrapper && jobs->tree->items[at].has_children)
            tb_job_remove(jobs, job, 0);
    }
}

static struct job *add_if_ungated_job(struct tb_jobs *jobs, const struct tb_process *process)
{
    if (process->rss_kib < UNGATED_JOB_KIB || process->has_children || tb_is_build_tool(process->name))
        return NULL;
    struct job *job = tb_job_add(jobs, (struct job){
                                           .governed.known = tb_program_abilities(process->name) & TB_COMPILES,
                                           .process = *process,
                                           .file = tb_format("%s (process %d)", process->name, (int)process->pid),
                                       });
    tb_ungoverned_check_job(jobs, job);
    return job;
}

static void add_to_job(struct job *job, const struct tb_process *process, uint64_t kib)
{
    /* Again, after Ctrl-Z or a prompt, or for a child just forked. */
    if (tb_job_is_stopped(job) && process->state != 'T')
        tb_process_signal(process, SIGSTOP);
    if (job->governed.state == TB_JOB_WAITING)
        return;
    job->governed.rss_kib += kib;
    job->governed.cpu_ticks += process->cpu_ticks;
    job->governed.runnable |= process->state == 'R' || process->state == 'D';
}

/* Parents come before their children, so one pass hands each job down to its processes. */
static void measure(struct tb_jobs *jobs)
{
    const struct tb_tree *tree = jobs->tree;
    struct job **owners = tb_alloc(tree->count * sizeof(struct job *));

    for (struct job *job = jobs->list; job; job = job->next) {
        int at = tb_scanner_find(jobs->scanner, job->process.pid);

        job->governed.rss_kib = job->governed.cpu_ticks = 0;
        job->governed.runnable = false;
        if (at >= 0)
            owners[at] = job;
    }
    jobs->build_kib = 0;
    for (size_t i = 0; i < tree->count; i++) {
        const struct tb_process *process = &tree->items[i];
        uint64_t kib = size_kib(process);

        if (!owners[i] && process->parent_index >= 0)
            owners[i] = owners[process->parent_index];
        if (!owners[i] && process->is_served)
            owners[i] = tb_served_add_if_job(jobs, process);
        if (!owners[i])
            owners[i] = add_if_ungated_job(jobs, process);
        if (owners[i] && !(owners[i]->wrapper && owners[i]->process.pid == process->pid))
            add_to_job(owners[i], process, kib);
        jobs->build_kib += kib;
    }
    free(owners);
}

/* To look for them takes a while, and they matter only once memory is getting short. */
static bool read_memory(struct tb_jobs *jobs)
{
    struct tb_oom_daemons daemons = jobs->sample.daemons;
    struct tb_memory *sample = &jobs->sample;

    if (tb_memory_read(jobs->memory, sample) < 0)
        return false;
    if (sample->available_kib < sample->total_kib * 2 / 3 && tb_now(jobs->context) >= jobs->daemons_due_ms) {
        daemons = tb_oom_daemons_find(sample);
        jobs->daemons_due_ms = tb_now(jobs->context) + DAEMONS_PERIOD_MS;
    }
    sample->daemons = daemons;
    return true;
}

void tb_jobs_sample(struct tb_jobs *jobs)
{
    tb_scan(jobs->scanner);
    bool known = read_memory(jobs);
    tb_jobs_read_peers(jobs);
    remove_ended_ungated_jobs(jobs);
    measure(jobs);
    tb_governor_observe(jobs->governor, known ? &jobs->sample : NULL, jobs->build_kib, tb_now(jobs->context));
    jobs->sample_due_ms = UINT64_MAX;
}
