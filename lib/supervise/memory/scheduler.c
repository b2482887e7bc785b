/* Passes the wrappers' messages to the governor, and runs the governor on the timer. */
#include "jobs.h"

#include <errno.h>

enum { PROCESSES_PER_MS = 8 }; /* so that scanning thousands of processes takes no more than a quarter of a core */

void tb_jobs_limit(struct tb_jobs *jobs, struct tb_governor_limits limits)
{
    jobs->limits = limits;
    jobs->context->settings.result->stats.limit_kib = limits.memory_kib;
    jobs->sample_due_ms = 0;
    tb_governor_limit(jobs->governor, limits);
}

void tb_jobs_init(struct tb_jobs *jobs, struct tb_context *context)
{
    const struct tb_supervision *settings = &context->settings;
    TB_CLEANUP(tb_strv_done) struct tb_strv notes = {0};

    *jobs = (struct tb_jobs){
        .context = context,
        .memory = tb_memory_reader_new(""),
        .governor = tb_governor_new(tb_jobs_enforce, jobs, uv_hrtime()),
        .history = tb_job_history_open(settings->state_folder, settings->tree, settings->package),
        .unfinished = tb_unfinished_open(settings->state_folder, settings->tree, &notes),
    };
    tb_stats_init(&settings->result->stats, settings->memory_kib);
    tb_jobs_limit(jobs, (struct tb_governor_limits){settings->memory_kib, .cores = settings->cores});
    for (size_t i = 0; i < notes.count; i++)
        tb_tell(context, TB_EVENT_NOTABLE, "%s", notes.items[i]);
}

void tb_jobs_begin_attempt(struct tb_jobs *jobs, struct tb_scanner *scanner, bool gated)
{
    jobs->scanner = scanner;
    jobs->tree = tb_scanner_tree(scanner);
    jobs->gated = gated;
    jobs->sample_due_ms = 0;
    jobs->killed_alone = false;
    tb_failed_jobs_done(&jobs->failed);
}

static const char *name_in_tree(const char *tree, const char *file)
{
    const char *rest = tb_after(file, tree);

    return rest && *rest == '/' ? rest + 1 : file;
}

static const struct tb_job_size *find_in_history(const struct tb_jobs *jobs, const struct tb_gate_message *request)
{
    const struct tb_job_size *size = tb_job_history_find(jobs->history, request->package_key);

    return size ? size : tb_job_history_find(jobs->history, request->key);
}

/* The wrapper of the job that this process is a part of, or 0. */
static pid_t find_enclosing_job(const struct tb_jobs *jobs, pid_t pid)
{
    for (struct tb_process process = {.parent = pid}; tb_process_read(process.parent, &process) == 0;) {
        const struct job *job = tb_job_find(jobs, process.parent);

        if (job && job->wrapper)
            return process.parent;
    }
    return 0;
}

static void on_request(struct tb_jobs *jobs, struct tb_client *wrapper, const struct tb_gate_message *request)
{
    const struct tb_supervision *settings = &jobs->context->settings;
    const struct tb_job_size *sibling = tb_job_history_find(jobs->history, request->kind);
    struct job *seen_ungated = tb_job_find(jobs, wrapper->pid);
    struct job model = {
        .governed.gated = request->abilities & TB_CAN_WAIT,
        .governed.restartable = request->abilities & TB_CAN_RESTART,
        .governed.known = true,
        .governed.class = request->class < TB_JOB_CLASSES && !request->is_preliminary ? request->class : TB_CLASS_OTHER,
        .governed.kind = request->kind,
        .governed.source_kib = request->source_kib,
        .governed.usual_kib =
            sibling ? sibling->peak_kib
                    : tb_job_usual_kib(request->nvcc.threads > 0, request->includes_torch, settings->nvcc_thread_kib),
        .governed.threads = request->nvcc.threads,
        .process.pid = wrapper->pid,
        .wrapper = wrapper,
        .link = request->class == TB_CLASS_LTO ? find_enclosing_job(jobs, wrapper->pid) : 0,
        .file = tb_strdup(settings->package ? request->package_file : name_in_tree(settings->tree, request->file)),
        .output = tb_strdup(wrapper->is_own_user ? request->output : ""),
        .depfile = tb_strndup(request->depfile, strnlen(request->depfile, sizeof request->depfile)),
        .key = settings->package ? request->package_key : request->key,
        .targets_gpu = request->abilities & TB_TARGETS_GPU,
        .is_preliminary = request->is_preliminary,
        .nvcc = request->nvcc,
    };

    tb_job_recall(&model.governed, find_in_history(jobs, request));
    if (seen_ungated && !seen_ungated->wrapper)
        tb_job_remove(jobs, seen_ungated, 0);
    jobs->failed.build_went_on = true;
    jobs->requested_ms = tb_now(jobs->context);
    wrapper->data = tb_job_add(jobs, model);
    if (!model.governed.gated)
        tb_jobs_enforce(jobs, wrapper->data, TB_ORDER_ADMIT);
}

/* A job that is being evicted gets no reply: its wrapper will read the EVICT that was already sent. */
static void on_commit(struct job *job)
{
    if (job->governed.state == TB_JOB_LEAVING)
        return;
    job->governed.restartable = false;
    tb_gate_say(job->wrapper->fd, TB_GATE_COMMITTED);
}

/* In a container, the host's earlyoom cannot be seen. */
static bool may_be_earlyoom(const struct tb_memory *sample)
{
    return tb_oom_daemons_find(sample).earlyoom_memory_kib > 0 || sample->available_kib < sample->total_kib / 5;
}

static void on_killed(struct tb_jobs *jobs, struct job *job, bool terminated)
{
    bool for_memory = !terminated || may_be_earlyoom(&jobs->sample);

    tb_job_clear(jobs, job);
    if (for_memory && tb_governor_killed(jobs->governor, &job->governed, tb_now(jobs->context))) {
        tb_job_log(jobs, job, TB_JOB_EVICTED);
        tb_tell(jobs->context, TB_EVENT_NOTABLE, "%s was %s; it will run again, alone", job->file,
                terminated ? "ended, probably by earlyoom" : "killed, probably for memory");
        return;
    }
    jobs->killed_alone |= for_memory;
    if (terminated && jobs->sample.daemons.earlyoom_memory_kib > 0)
        tb_note(jobs->context,
                "%s was ended each time, even alone. earlyoom does that when less than %s is free; with swap, or a "
                "lower -m in /etc/default/earlyoom, it would leave the job be",
                job->file, tb_size_label(jobs->sample.daemons.earlyoom_memory_kib).text);
    else if (for_memory)
        tb_note(jobs->context, "%s was killed each time, even alone, at a size of %s or more", job->file,
                tb_size_label(job->governed.peak_kib).text);
    tb_gate_say(job->wrapper->fd, TB_GATE_CARRY_ON);
}

static void run_again(struct tb_jobs *jobs, struct job *job)
{
    tb_job_clear(jobs, job);
    tb_job_log(jobs, job, TB_JOB_EVICTED);
    tb_governor_cleared(jobs->governor, &job->governed, tb_now(jobs->context));
}

bool tb_jobs_await_disk_check(struct tb_jobs *jobs)
{
    bool any = false;

    for (struct job *job = jobs->list; job; job = job->next) {
        job->disk = job->disk == DISK_IS_FINE ? DISK_IS_FINE : DISK_IS_BEING_READ;
        any |= job->disk == DISK_IS_BEING_READ;
    }
    return any;
}

void tb_jobs_settle_full_disk(struct tb_jobs *jobs, bool runs_again)
{
    for (struct job *job = jobs->list; job; job = job->next) {
        if (job->disk != DISK_IS_BEING_READ)
            continue;
        job->disk = DISK_IS_FINE;
        if (runs_again)
            run_again(jobs, job);
        else
            tb_gate_say(job->wrapper->fd, TB_GATE_CARRY_ON);
    }
}

static void on_failed(struct tb_jobs *jobs, struct job *job, const struct tb_gate_message *message)
{
    struct tb_failed_job failed;

    if (!job->wrapper->is_own_user || job->failure.length > TB_FAILED_JOB_MAX)
        return;
    tb_buf_add(&job->failure, message->part, message->part_length);
    if (message->part_length < sizeof message->part && tb_failed_job_decode(&job->failure, &failed) == 0)
        tb_failed_jobs_add(&jobs->failed, failed);
}

static void on_gpu_source(struct tb_stats *stats, const struct tb_gate_message *message)
{
    TB_AUTO_FREE char *targets = tb_strndup(message->part, message->part_length);

    stats->compiled_for_gpu = true;
    stats->compiled_unnamed |= !tb_codes_parse(targets, &stats->compiled) || !*targets;
}

void tb_jobs_on_message(struct tb_jobs *jobs, struct tb_client *client, const struct tb_gate_message *message)
{
    struct job *job = client->data;

    if (!job) {
        if (message && message->word == TB_GATE_REQUEST)
            on_request(jobs, client, message);
        if (message && message->word == TB_GATE_GPU_SOURCE)
            on_gpu_source(&jobs->context->settings.result->stats, message);
    } else if (message && message->word == TB_GATE_COMMIT) {
        on_commit(job);
    } else if (message && message->word == TB_GATE_CLEARED) {
        run_again(jobs, job);
    } else if (message && message->word == TB_GATE_NO_SPACE) {
        job->disk = DISK_IS_SUSPECT;
    } else if (message && message->word == TB_GATE_KILLED) {
        on_killed(jobs, job, message->terminated);
    } else if (message && message->word == TB_GATE_FAILED) {
        on_failed(jobs, job, message);
    } else {
        tb_job_remove(jobs, job, message && message->succeeded ? TB_MAX(message->peak_kib, 1) : 0);
    }
}

static void update_stats(struct tb_jobs *jobs)
{
    struct tb_governor_state state = tb_governor_state(jobs->governor);

    jobs->most_at_once = TB_MAX(jobs->most_at_once, state.running + state.held);
    jobs->fair_share_kib = state.capacity_kib / TB_MAX(jobs->most_at_once, 1);
    tb_stats_add_sample(&jobs->context->settings.result->stats, tb_now(jobs->context), jobs->build_kib, &state);
}

struct tb_end tb_jobs_step(struct tb_jobs *jobs)
{
    bool sampling = tb_now(jobs->context) >= jobs->sample_due_ms;

    if (sampling)
        tb_jobs_sample(jobs);
    else if (jobs->has_peers)
        tb_jobs_read_peers(jobs);
    uint64_t now_ms = tb_now(jobs->context), interval_ms = tb_governor_decide(jobs->governor, now_ms);
    jobs->sample_due_ms =
        TB_MIN(jobs->sample_due_ms, now_ms + TB_MAX(interval_ms, jobs->tree->count / PROCESSES_PER_MS));
    tb_wake_at(jobs->context, jobs->sample_due_ms);
    tb_jobs_publish(jobs);
    if (sampling && jobs->limits.memory_kib > 0)
        tb_jobs_note_excess(jobs);
    update_stats(jobs);
    for (struct job *job = jobs->list; job; job = job->next) {
        if (job->governed.state == TB_JOB_LEAVING) {
            tb_kill_tree_advance(&job->eviction, jobs->scanner, tb_now(jobs->context));
            tb_wake_in(jobs->context, TB_KILL_STEP_MS);
        }
    }
    struct tb_end end = jobs->end;
    jobs->end = (struct tb_end){0};
    return end;
}

/* A job that is left belongs to a daemon of a successful build, and goes on ungoverned. */
void tb_jobs_end_attempt(struct tb_jobs *jobs)
{
    while (jobs->list) {
        struct job *job = jobs->list;
        bool has_ended = job->is_served && tb_process_signal(&job->process, 0) == -ESRCH; /* since the last sample */

        if (job->wrapper)
            tb_gate_say(job->wrapper->fd, TB_GATE_CARRY_ON);
        tb_job_remove(jobs, job, has_ended ? TB_MAX(job->governed.peak_kib, 1) : 0);
    }
    tb_peer_file_close(&jobs->peer_file);
    tb_job_log_flush(jobs->context->settings.record_folder, &jobs->log_lines);
    update_stats(jobs);
}

void tb_jobs_done(struct tb_jobs *jobs)
{
    tb_failed_jobs_done(&jobs->failed);
    tb_unfinished_free(jobs->unfinished);
    tb_job_history_free(jobs->history);
    tb_governor_free(jobs->governor);
    free(jobs->peer_jobs);
    tb_memory_reader_free(jobs->memory);
}
