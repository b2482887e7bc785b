/* Measures the machine and each job for the governor, and finds the jobs that have not come through the gate. */
#include "jobs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TOLERANCE_PERCENT = 10 }; /* of --memory */

enum {
    DAEMONS_PERIOD_MS = 60000,
    UNGATED_JOB_KIB = 16 << 10,
    MOSTLY_SHARED_KIB = 4 << 10, /* below this, a process's RSS is mostly the C library, which all have in common */
};

static bool gated(pid_t pid)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv environment = {0};

    tb_process_strings(pid, "environ", &environment);
    return tb_env_get(&environment, "LD_PRELOAD") && strstr(tb_env_get(&environment, "LD_PRELOAD"), "/gate.so");
}

/* Newer versions of sccache's server remove LD_PRELOAD from a compiler's environment, so the compiler never asks for
 * admission. The server does not see its children stop, so such a job is held with SIGSTOP instead. */
static struct job *add_if_sccache_job(struct tb_jobs *jobs, const struct tb_process *process)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv argv = {0};
    struct tb_driver_files files;

    tb_process_strings(process->pid, "cmdline", &argv);
    unsigned abilities = argv.count > 0 ? tb_program_abilities(tb_basename(argv.items[0])) : 0;
    if (!(abilities & TB_CAN_WAIT) || !tb_driver_is_job(argv.items, &files) || files.to_stdout || gated(process->pid))
        return NULL;

    TB_AUTO_FREE char *directory = tb_process_link(process->pid, "cwd");
    char *name = tb_job_name(argv.items);
    struct job model = {
        .governed.gated = true,
        .governed.known = true,
        .governed.class = tb_job_class_of(&files),
        .process = *process,
        .is_served = true,
        .file = name,
        .key = tb_hash(directory ? directory : "") * 31 + tb_hash(name),
        .targets_gpu = abilities & TB_TARGETS_GPU,
    };
    tb_job_recall(&model.governed, tb_job_history_find(jobs->history, model.key));
    return tb_job_add(jobs, model);
}

static bool shares_namespace(pid_t pid, const char *kind)
{
    TB_AUTO_FREE char *ours = tb_process_link(getpid(), kind), *theirs = tb_process_link(pid, kind);
    return tb_equal(ours, theirs);
}

/* A compiler that the gate has let pass, such as the stage of a pipeline, is not beyond it. */
static bool is_beyond_gate(pid_t pid)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv maps = {0};

    TB_WITH_BUILD_CREDENTIALS;
    tb_process_strings(pid, "maps", &maps);
    bool reached = maps.count > 0 && strstr(maps.items[0], "/gate.so\n") &&
                   (shares_namespace(pid, "ns/net") || shares_namespace(pid, "ns/mnt"));
    struct tb_process process;
    return !reached && tb_process_read(pid, &process) == 0 && process.rss_kib > 0; /* or it has only just ended */
}

static void note_if_beyond_gate(struct tb_jobs *jobs, const struct job *job)
{
    if (jobs->gated && job->governed.known && !jobs->noted[TB_NOTE_BEYOND_GATE] && is_beyond_gate(job->process.pid))
        tb_jobs_note_once(
            jobs, TB_NOTE_BEYOND_GATE,
            "%s ran where the gate does not reach, as in a sandbox, as another user or behind a static program; "
            "such jobs are only paused, and only if the machine is about to run out of memory",
            job->file);
}

static uint64_t size_kib(const struct tb_process *process)
{
    return process->rss_kib < MOSTLY_SHARED_KIB ? tb_process_private_kib(process->pid) : process->rss_kib;
}

/* An ungated process that has children only waits for them, and so stops being a job. */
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

/* A large process that has used no processor time is a fork, and shows its parent's memory. */
static struct job *add_if_ungated_job(struct tb_jobs *jobs, const struct tb_process *process)
{
    if (process->rss_kib < UNGATED_JOB_KIB || process->cpu_ticks == 0 || process->has_children ||
        tb_is_build_tool(process->name))
        return NULL;
    struct job *job = tb_job_add(jobs, (struct job){
                                           .governed.known = tb_program_abilities(process->name) & TB_COMPILES,
                                           .process = *process,
                                           .file = tb_format("%s (process %d)", process->name, (int)process->pid),
                                       });
    note_if_beyond_gate(jobs, job);
    return job;
}

static void add_to_job(struct job *job, const struct tb_process *process, uint64_t kib)
{
    /* SIGSTOP is needed again after Ctrl-Z or a prompt, and for a child just forked. */
    if (tb_job_is_stopped(job) && process->state != 'T')
        tb_process_signal(process, SIGSTOP);
    if (job->governed.state == TB_JOB_WAITING)
        return;
    if (kib > job->largest_kib) {
        job->largest_kib = kib;
        snprintf(job->governed.program, sizeof job->governed.program, "%s", process->name);
    }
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

        job->governed.rss_kib = job->governed.cpu_ticks = job->largest_kib = 0;
        *job->governed.program = '\0';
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
            owners[i] = add_if_sccache_job(jobs, process);
        if (!owners[i])
            owners[i] = add_if_ungated_job(jobs, process);
        if (owners[i] && !(owners[i]->wrapper && owners[i]->process.pid == process->pid))
            add_to_job(owners[i], process, kib);
        jobs->build_kib += kib;
    }
    free(owners);
}

/* Finding the OOM daemons takes a while, and they matter only once memory is getting short. */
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

/* Jobs that are being evicted do not count. */
void tb_jobs_note_excess(struct tb_jobs *jobs)
{
    uint64_t limit_kib = jobs->limits.memory_kib, build_kib = jobs->build_kib;
    const struct job *biggest = NULL;
    unsigned count = 0;

    for (const struct job *job = jobs->list; job; job = job->next) {
        if (job->governed.state == TB_JOB_LEAVING) {
            build_kib = tb_saturating_sub(build_kib, job->governed.rss_kib);
        } else if (job->governed.rss_kib > 0) {
            count++;
            biggest = !biggest || job->governed.rss_kib > biggest->governed.rss_kib ? job : biggest;
        }
    }
    const struct job *lone = count == 1 ? biggest : NULL;
    bool is_over = build_kib > limit_kib + limit_kib * TOLERANCE_PERCENT / 100;

    if (lone && lone->governed.rss_kib > limit_kib) {
        tb_jobs_note_once(jobs, TB_NOTE_OVERSIZE,
                          "%s needs more than --memory %s by itself; such a job runs over the limit", lone->file,
                          tb_size_label(limit_kib).text);
    } else if (is_over && lone && lone->governed.gated && lone->governed.rss_kib > build_kib / 2) {
        tb_jobs_note_once(jobs, TB_NOTE_OVERSIZE,
                          "%s needs more than --memory %s, with the %s of the build's own tools; such a job runs "
                          "alone, and over the limit",
                          lone->file, tb_size_label(limit_kib).text,
                          tb_size_label(build_kib - lone->governed.rss_kib).text);
    } else if (is_over) {
        tb_jobs_note_once(jobs, TB_NOTE_OVER_LIMIT,
                          "the build passed --memory %s and took %s, in programs that are not safe to hold back%s%s",
                          tb_size_label(limit_kib).text, tb_size_label(build_kib).text,
                          biggest ? "; the largest was " : "", biggest ? biggest->file : "");
    }
}
