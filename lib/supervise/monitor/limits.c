#include "limits.h"

#include <string.h>
#include <sys/statvfs.h>

enum { PERIOD_MS = 1000 };

/* It changes when any process starts, ends or uses the processor. */
static uint64_t fingerprint(const struct tb_tree *tree)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < tree->count; i++)
        sum += tree->items[i].pid * 1000003ULL + tree->items[i].cpu_ticks;
    return sum;
}

/* The others wait for their children, so the one that hangs has none. The youngest of those began the wait. */
static const struct tb_process *find_hung(const struct tb_tree *tree)
{
    const struct tb_process *youngest = NULL;

    for (size_t i = 0; i < tree->count; i++)
        if (!tree->items[i].has_children && (!youngest || tree->items[i].start_ticks >= youngest->start_ticks))
            youngest = &tree->items[i];
    return youngest;
}

static struct tb_end check_hang(struct tb_limits *limits, struct tb_activity activity, uint64_t now_ms)
{
    struct tb_jobs *jobs = limits->jobs;
    uint64_t limit_ms = jobs->context->settings.hang_timeout_ms, print = fingerprint(jobs->tree);
    const struct tb_process *hung = find_hung(jobs->tree);

    if (print != limits->fingerprint || activity.is_prompting)
        limits->progress_ms = now_ms;
    limits->fingerprint = print;

    uint64_t idle_ms = tb_less(now_ms, TB_MAX(limits->progress_ms, activity.active_ms));
    /* A wait of our own making is no hang. Each job that is held back gets its chance first. */
    if (limit_ms > 0 && idle_ms >= limit_ms / 2 && tb_governor_state(jobs->governor).held > 0) {
        tb_governor_release(jobs->governor, now_ms);
        limits->progress_ms = now_ms;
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

static void read_disks(void *data)
{
    struct tb_limits *limits = data;
    struct statvfs found[TB_COUNT(limits->disks)] = {0};

    for (size_t i = 0; i < TB_COUNT(found); i++) {
        bool is_disk = statvfs(limits->disks[i].folder, &found[i]) == 0 && found[i].f_blocks > 0;
        bool is_repeat = i > 0 && found[i].f_fsid == found[0].f_fsid && found[i].f_blocks == found[0].f_blocks;

        limits->disks[i].free_kib =
            is_disk && !is_repeat ? (int64_t)(found[i].f_bavail * found[i].f_frsize / 1024) : -1;
    }
    limits->disk_state = TB_DISKS_READ;
}

/* It goes by the reading of a second ago, and asks for the next. */
static void check_disks(struct tb_limits *limits, uint64_t now_ms)
{
    if (limits->disk_state == TB_DISKS_READING)
        return;
    for (struct tb_disk *disk = limits->disks; disk < limits->disks + TB_COUNT(limits->disks); disk++)
        if (limits->disk_state == TB_DISKS_READ && disk->free_kib >= 0 &&
            tb_disk_trend_update(&disk->trend, disk->free_kib, now_ms))
            tb_note(limits->jobs->context, "the disk that holds %s is about to fill: %s is left", disk->folder,
                    tb_size_label(disk->free_kib).text);
    limits->disk_state = TB_DISKS_READING;
    tb_disk_post(read_disks, limits);
}

void tb_limits_check_log(struct tb_limits *limits)
{
    int error = tb_console_log_error(limits->jobs->context->settings.console);

    if (error < 0 && !limits->log_ended)
        tb_note(limits->jobs->context, "the log ends early: %s", strerror(-error));
    limits->log_ended = error < 0;
}

static void report_status(struct tb_limits *limits, struct tb_activity activity, uint64_t now_ms)
{
    const struct tb_jobs *jobs = limits->jobs;
    const struct tb_supervision *settings = &jobs->context->settings;
    struct tb_work work = {.jobs = settings->result->stats.jobs, .done_ms = jobs->done_ms};
    struct tb_status status = {
        .progress = activity.progress,
        .jobs = tb_governor_state(jobs->governor),
        .elapsed_ms = now_ms,
        .memory_kib = jobs->build_kib,
        .has_terminal = activity.has_terminal,
    };

    work.outstanding_jobs = tb_job_history_outstanding(jobs->history, &work.outstanding_ms);
    status.left_ms = tb_pace_update(&limits->pace, status.progress, work, now_ms);
    settings->on_status(settings->data, &status);
}

void tb_limits_begin_attempt(struct tb_limits *limits)
{
    tb_disk_await();
    limits->disks[0].folder = limits->jobs->context->settings.tree;
    limits->disks[1].folder = getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
    limits->due_ms = limits->progress_ms = tb_now(limits->jobs->context);
    limits->pace = (struct tb_pace){0};
}

bool tb_limits_are_due(struct tb_limits *limits)
{
    bool due = tb_now(limits->jobs->context) >= limits->due_ms;

    if (!due)
        tb_wake_at(limits->jobs->context, limits->due_ms);
    return due;
}

struct tb_end tb_limits_step(struct tb_limits *limits, struct tb_activity activity)
{
    struct tb_context *context = limits->jobs->context;
    uint64_t now_ms = tb_now(context), timeout_ms = context->settings.timeout_ms;

    if (timeout_ms > 0 && now_ms >= timeout_ms)
        return (struct tb_end){TB_END_TIMEOUT};
    limits->due_ms = TB_MIN(now_ms + PERIOD_MS, timeout_ms > 0 ? timeout_ms : UINT64_MAX);
    tb_wake_at(context, limits->due_ms);
    if (limits->jobs->list)
        tb_unfinished_touch(limits->jobs->unfinished);
    check_disks(limits, now_ms);
    tb_limits_check_log(limits);
    report_status(limits, activity, now_ms);
    return check_hang(limits, activity, now_ms);
}
