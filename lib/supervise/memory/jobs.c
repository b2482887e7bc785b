/* The list of jobs, and what their wrappers say of them. */
#include "jobs.h"

#include <stdlib.h>
#include <string.h>

/* A job that is smaller and shorter than this matters to no forecast. */
enum { MEMORABLE_KIB = 64 << 10, MEMORABLE_MS = 250 };

enum { PROCESSES_PER_MS = 8 }; /* so that reading thousands of them takes no more than a quarter of a core */

/* What CMake, meson and autoconf name their test compiles. Remembered, they would count as work still to come. */
static const char *const probe_marks[] = {"cmTC_", "CompilerId.", "/meson-private/", "conftest."};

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

struct job *tb_job_find(const struct tb_attempt *attempt, pid_t pid)
{
    struct job *job = attempt->jobs;

    while (job && job->process.pid != pid)
        job = job->next;
    return job;
}

struct job *tb_job_add(struct tb_supervisor *supervisor, struct job model)
{
    struct job *job = tb_alloc(sizeof *job);

    *job = model;
    job->next = supervisor->attempt.jobs;
    supervisor->attempt.jobs = job;
    tb_governor_add(supervisor->governor, &job->governed, tb_now(supervisor));
    return job;
}

/* Nothing of this attempt at the job is left. */
static void clear_job(struct tb_supervisor *supervisor, struct job *job)
{
    if (job->governed.state == TB_JOB_PAUSED)
        tb_job_signal(job, supervisor->attempt.tree, SIGCONT);
    tb_kill_tree_done(&job->eviction);
    tb_unfinished_drop(supervisor->unfinished, job->ticket);
    job->ticket = 0;
}

static bool is_configure_probe(const struct job *job)
{
    for (size_t i = 0; i < TB_COUNT(probe_marks); i++)
        if (strstr(job->file, probe_marks[i]) || strstr(job->output, probe_marks[i]))
            return true;
    return false;
}

static void remember(struct tb_supervisor *supervisor, const struct job *job)
{
    uint64_t peak_kib = job->governed.peak_kib, worked_ms = job->governed.worked_ms;

    tb_stats_add_job(&supervisor->stats, job->file, peak_kib, worked_ms);
    supervisor->work.jobs++;
    supervisor->work.done_ms += job->governed.remembered_ms > 0 ? job->governed.remembered_ms : worked_ms;
    if (is_configure_probe(job))
        return;
    if (job->governed.remembered_ms > 0 || peak_kib >= MEMORABLE_KIB || worked_ms >= MEMORABLE_MS)
        tb_job_history_store(supervisor->sizes, (struct tb_job_size){job->key, TB_MIN(peak_kib, UINT32_MAX),
                                                                     TB_MIN(worked_ms, UINT32_MAX)});
}

void tb_job_remove(struct tb_supervisor *supervisor, struct job *job, uint64_t peak_kib)
{
    struct job **link = &supervisor->attempt.jobs;

    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    clear_job(supervisor, job);
    tb_governor_remove(supervisor->governor, &job->governed, peak_kib, tb_now(supervisor));
    if (job->wrapper) {
        job->wrapper->data = NULL;
        if (peak_kib > 0)
            remember(supervisor, job);
    }
    free(job->file);
    free(job->output);
    free(job);
}

static const char *name_in_tree(const char *tree, const char *file)
{
    const char *rest = tb_after(file, tree);

    return rest && *rest == '/' ? rest + 1 : file;
}

static void on_request(struct tb_supervisor *supervisor, struct tb_client *wrapper,
                       const struct tb_gate_message *request)
{
    const struct tb_job_size *size = tb_job_history_find(supervisor->sizes, request->key);
    struct job *seen_ungated = tb_job_find(&supervisor->attempt, wrapper->pid);
    struct job model = {
        .governed.gated = request->abilities & TB_CAN_WAIT,
        .governed.restartable = request->abilities & TB_CAN_RESTART,
        .governed.known = true,
        .governed.remembered_kib = size ? size->peak_kib : 0,
        .governed.remembered_ms = size ? TB_MAX(size->duration_ms, 1) : 0,
        .process.pid = wrapper->pid,
        .wrapper = wrapper,
        .file = tb_strdup(name_in_tree(supervisor->settings.tree, request->file)),
        .output = tb_strdup(wrapper->is_own_user ? request->output : ""),
        .key = request->key,
    };

    if (seen_ungated && !seen_ungated->wrapper)
        tb_job_remove(supervisor, seen_ungated, 0);
    supervisor->attempt.active_ms = tb_now(supervisor);
    wrapper->data = tb_job_add(supervisor, model);
    if (!model.governed.gated)
        tb_orders_obey(supervisor, wrapper->data, TB_ORDER_ADMIT);
}

/* To a job that is being evicted, the order to leave is the answer. */
static void on_commit(struct job *job)
{
    if (job->governed.state == TB_JOB_LEAVING)
        return;
    job->governed.restartable = false;
    tb_gate_say(job->wrapper->fd, TB_GATE_COMMITTED);
}

static void on_killed(struct tb_supervisor *supervisor, struct job *job)
{
    clear_job(supervisor, job);
    if (tb_governor_killed(supervisor->governor, &job->governed, tb_now(supervisor)))
        tb_tell(supervisor, TB_EVENT_NOTABLE, "%s was killed, probably for memory; it will run again, alone",
                job->file);
    else
        tb_gate_say(job->wrapper->fd, TB_GATE_CARRY_ON);
}

static void decide(struct tb_supervisor *supervisor)
{
    struct tb_attempt *attempt = &supervisor->attempt;
    uint64_t now_ms = tb_now(supervisor), interval_ms = tb_governor_decide(supervisor->governor, now_ms);

    interval_ms = TB_MAX(interval_ms, attempt->tree->count / PROCESSES_PER_MS);
    attempt->sample_due_ms = TB_MIN(attempt->sample_due_ms, now_ms + interval_ms);
    tb_wake_at(supervisor, attempt->sample_due_ms);
}

void tb_jobs_on_call(struct tb_supervisor *supervisor, struct tb_client *client, const struct tb_gate_message *message)
{
    struct job *job = client->data;

    if (!job && (!message || message->word != TB_GATE_REQUEST))
        return;
    if (!job && supervisor->attempt.phase == TB_OVER) {
        tb_gate_say(client->fd, TB_GATE_CARRY_ON);
    } else if (!job) {
        on_request(supervisor, client, message);
    } else if (message && message->word == TB_GATE_COMMIT) {
        on_commit(job);
    } else if (message && message->word == TB_GATE_CLEARED) {
        clear_job(supervisor, job);
        tb_governor_cleared(supervisor->governor, &job->governed, tb_now(supervisor));
    } else if (message && message->word == TB_GATE_KILLED) {
        on_killed(supervisor, job);
    } else {
        tb_job_remove(supervisor, job, message && message->succeeded ? TB_MAX(message->peak_kib, 1) : 0);
    }
    tb_attempt_step(supervisor);
}

void tb_jobs_step(struct tb_supervisor *supervisor)
{
    struct tb_attempt *attempt = &supervisor->attempt;
    bool sampling = tb_now(supervisor) >= attempt->sample_due_ms;

    if (sampling)
        tb_census_take(supervisor);
    decide(supervisor);
    if (sampling)
        tb_ungoverned_check(supervisor);

    struct tb_governor_state state = tb_governor_state(supervisor->governor);
    tb_stats_add_sample(&supervisor->stats, tb_now(supervisor), attempt->build_kib, &state);
    for (struct job *job = attempt->jobs; job; job = job->next) {
        if (job->governed.state == TB_JOB_LEAVING) {
            tb_kill_tree_advance(&job->eviction, attempt->scanner, tb_now(supervisor));
            tb_wake_at(supervisor, tb_now(supervisor) + TB_KILL_STEP_MS);
        }
    }
}

/* What is left belongs to a daemon of a successful build, and goes on ungoverned. */
void tb_jobs_done(struct tb_supervisor *supervisor)
{
    for (struct job *job; (job = supervisor->attempt.jobs);) {
        if (job->wrapper)
            tb_gate_say(job->wrapper->fd, TB_GATE_CARRY_ON);
        tb_job_remove(supervisor, job, 0);
    }
}
