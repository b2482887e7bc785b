/* Once a second: estimates the time left, reports the status, and checks for the timeout and for hangs. */
#include "monitor.h"

enum { SHORTEST_PACE_MS = 5000 };
enum { PERIOD_MS = 1000 };

static const double least_gain = 0.05; /* progress needed for an estimate, where there is no history */
/* How much less, and how much more, the jobs to come may weigh than those so far. Light ones tend to come first. */
static const double lighter = 0.5, heavier = 2.0;

static double fraction_of(struct tb_progress progress)
{
    return progress.total > 0 ? (double)progress.done / progress.total : progress.percent / 100.0;
}

void tb_work_add_running(struct tb_work *work, const struct tb_job *job, uint64_t fair_share_kib)
{
    work->begun_ms += tb_job_weight_ms(TB_MIN(job->worked_ms, job->remembered_ms), job->remembered_kib, fair_share_kib);
    work->longest_ms = TB_MAX(work->longest_ms, tb_saturating_sub(job->remembered_ms, job->worked_ms));
    work->has_gated_job |= job->gated;
}

static struct tb_time_left time_range(double known_ms, double guessed_ms, double fraction, uint64_t least_ms)
{
    double low_ms = known_ms + guessed_ms * lighter, likely_ms = known_ms + guessed_ms;
    double high_ms = known_ms + guessed_ms * (heavier + 2 * (1 - fraction));

    return (struct tb_time_left){true, TB_MAX(low_ms, least_ms), TB_MAX(likely_ms, least_ms),
                                 TB_MAX(high_ms, least_ms)};
}

/* The jobs to come are estimated from the history as far as it goes, and beyond that from the jobs so far. */
struct tb_time_left tb_pace_update(struct tb_pace *pace, struct tb_progress progress, struct tb_work work,
                                   uint64_t now_ms)
{
    double fraction = fraction_of(progress);

    if (progress.percent < 0) {
        pace->begun = false;
        return (struct tb_time_left){0};
    }
    /* Progress that falls far back belongs to the next stage of the build. */
    if (!pace->begun || fraction < pace->last_fraction - 0.2)
        *pace = (struct tb_pace){.begun = true, .began_ms = now_ms, .first_fraction = fraction, .first_work = work};
    pace->last_fraction = fraction;
    /* Steps that end before any job does, such as a cache's hits, say nothing of the jobs to come. */
    if (work.has_gated_job && work.jobs == pace->first_work.jobs)
        pace->first_fraction = fraction;
    /* After an interruption, the remembered jobs are the very ones that will not run. */
    pace->has_run_remembered_job |= work.begun_ms > 0;
    if (!pace->has_run_remembered_job)
        work.outstanding_jobs = 0;

    double gained = fraction - pace->first_fraction, spent_ms = now_ms - pace->began_ms;
    double jobs = work.jobs - pace->first_work.jobs, done_ms = work.done_ms - pace->first_work.done_ms;
    if (gained <= 0 || spent_ms < SHORTEST_PACE_MS || (gained < least_gain && work.outstanding_jobs == 0))
        return (struct tb_time_left){0};
    if (jobs == 0 || done_ms == 0)
        return time_range(0, spent_ms * (1 - fraction) / gained, fraction, 0);

    double jobs_left = jobs * (1 - fraction) / gained, remembered = TB_MIN(jobs_left, work.outstanding_jobs);
    double speed = (done_ms + tb_saturating_sub(work.begun_ms, pace->first_work.begun_ms)) / spent_ms;
    double known_ms = remembered > 0 ? remembered * work.outstanding_ms / work.outstanding_jobs : 0;
    return time_range(TB_MAX(known_ms - work.begun_ms, 0) / speed, (jobs_left - remembered) * done_ms / jobs / speed,
                      fraction, work.longest_ms);
}

static uint64_t weight_ms(void *jobs, struct tb_job_size size)
{
    return tb_job_weight_ms(size.duration_ms, size.peak_kib, ((struct tb_jobs *)jobs)->fair_share_kib);
}

static struct tb_work sum_work(struct tb_jobs *jobs)
{
    struct tb_work work = {.jobs = jobs->context->settings.result->stats.jobs, .done_ms = jobs->done_ms};

    work.outstanding_jobs = tb_job_history_outstanding(jobs->history, weight_ms, jobs, &work.outstanding_ms);
    for (const struct job *job = jobs->list; job; job = job->next)
        tb_work_add_running(&work, &job->governed, jobs->fair_share_kib);
    return work;
}

static void report_status(struct tb_jobs *jobs, struct tb_pace *pace, struct tb_progress progress, bool has_terminal)
{
    const struct tb_supervision *settings = &jobs->context->settings;
    struct tb_status status = {
        /* A count that has ended says nothing of what the build does now, such as its next extension. */
        .progress = progress.percent < 100 ? progress : (struct tb_progress){.percent = -1},
        .jobs = tb_governor_state(jobs->governor),
        .elapsed_ms = tb_now(jobs->context),
        .memory_kib = jobs->build_kib,
        .has_terminal = has_terminal,
    };

    status.left = tb_pace_update(pace, status.progress, sum_work(jobs), status.elapsed_ms);
    status.listed = tb_resize(NULL, status.jobs.running + status.jobs.held, sizeof *status.listed);
    for (const struct job *job = jobs->list; job; job = job->next)
        status.listed[status.listed_count++] = (struct tb_named_job){tb_job_listed(jobs, job), job->file};
    settings->on_status(settings->data, &status);
    free(status.listed);
}

/* The fingerprint changes when any process starts, ends or uses the processor, and when a job is held or let go. */
static uint64_t fingerprint(const struct tb_jobs *jobs)
{
    const struct tb_tree *tree = jobs->tree;
    uint64_t sum = (uint64_t)tb_governor_state(jobs->governor).held << 48;

    for (size_t i = 0; i < tree->count; i++)
        sum += tree->items[i].pid * 1000003ULL + tree->items[i].cpu_ticks;
    return sum;
}

/* A parent only waits for its children, so the hung process is taken to be the youngest without any. */
static const struct tb_process *find_hung(const struct tb_tree *tree)
{
    const struct tb_process *youngest = NULL;

    for (size_t i = 0; i < tree->count; i++)
        if (!tree->items[i].has_children && (!youngest || tree->items[i].start_ticks >= youngest->start_ticks))
            youngest = &tree->items[i];
    return youngest;
}

static struct tb_end check_hang(struct tb_monitor *monitor, struct tb_activity activity, uint64_t now_ms)
{
    struct tb_jobs *jobs = monitor->jobs;
    uint64_t limit_ms = jobs->context->settings.hang_timeout_ms, print = fingerprint(jobs);
    const struct tb_process *hung = find_hung(jobs->tree);

    if (print != monitor->fingerprint || activity.is_prompting || tb_console_is_full(jobs->context->settings.console))
        monitor->progress_ms = now_ms;
    monitor->fingerprint = print;

    uint64_t idle_ms = tb_saturating_sub(now_ms, TB_MAX(monitor->progress_ms, activity.active_ms));
    /* A wait of our own making is no hang. Each job that is held back gets its chance first. */
    if (limit_ms > 0 && idle_ms >= limit_ms / 2 && tb_governor_state(jobs->governor).held > 0) {
        tb_governor_release(jobs->governor, now_ms);
        monitor->progress_ms = now_ms;
        return (struct tb_end){0};
    }
    if (limit_ms == 0 || idle_ms < limit_ms || !hung)
        return (struct tb_end){0};

    TB_AUTO_FREE char *command = tb_process_command(hung->pid);
    struct tb_end end = {
        .reason = TB_END_HUNG,
        .text = tb_format("the build hung: no output and no use of the processor for %s, in process %d: %s",
                          tb_duration_label(limit_ms).text, (int)hung->pid, command),
    };
    tb_strv_add(&end.advice, "Run that command by hand to see what it waits for. If it only needs longer, raise "
                             "--hang-timeout, or turn it off with --hang-timeout=0");
    return end;
}

void tb_monitor_check_log(struct tb_monitor *monitor)
{
    const char *why = tb_console_check_log(monitor->jobs->context->settings.console);

    if (why && !monitor->log_ended)
        tb_note(monitor->jobs->context, "the log ends early: %s", why);
    monitor->log_ended = why != NULL;
}

void tb_monitor_begin_attempt(struct tb_monitor *monitor)
{
    tb_resources_begin_attempt(&monitor->resources);
    monitor->due_ms = monitor->progress_ms = tb_now(monitor->jobs->context);
    monitor->pace = (struct tb_pace){0};
}

bool tb_monitor_is_due(struct tb_monitor *monitor)
{
    bool due = tb_now(monitor->jobs->context) >= monitor->due_ms;

    if (!due)
        tb_wake_at(monitor->jobs->context, monitor->due_ms);
    return due;
}

struct tb_end tb_monitor_step(struct tb_monitor *monitor, struct tb_activity activity)
{
    struct tb_context *context = monitor->jobs->context;
    uint64_t now_ms = tb_now(context), timeout_ms = context->settings.timeout_ms;

    if (timeout_ms > 0 && now_ms >= timeout_ms)
        return (struct tb_end){TB_END_TIMEOUT};
    monitor->due_ms = TB_MIN(now_ms + PERIOD_MS, timeout_ms > 0 ? timeout_ms : UINT64_MAX);
    tb_wake_at(context, monitor->due_ms);
    if (monitor->jobs->list)
        tb_unfinished_touch(monitor->jobs->unfinished);
    tb_job_log_flush(context->settings.record_folder, &monitor->jobs->log_lines);
    tb_resources_step(&monitor->resources);
    tb_monitor_check_log(monitor);
    report_status(monitor->jobs, &monitor->pace, activity.progress, activity.has_terminal);
    return check_hang(monitor, activity, now_ms);
}
