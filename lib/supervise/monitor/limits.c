/* Once a second: the time limit, hangs, disks and the status. */
#include "../supervisor.h"

#include <stdlib.h>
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

static void check_hang(struct tb_supervisor *supervisor, uint64_t now_ms)
{
    struct tb_attempt *attempt = &supervisor->attempt;
    uint64_t limit_ms = supervisor->settings.hang_timeout_ms, print = fingerprint(attempt->tree);

    /* Waiting for an answer at the terminal is not hanging. */
    if (print != attempt->fingerprint || attempt->terminal.state != TB_TERMINAL_KEPT)
        attempt->progress_ms = now_ms;
    attempt->fingerprint = print;

    uint64_t idle_ms = tb_less(now_ms, TB_MAX(attempt->progress_ms, attempt->active_ms));
    if (limit_ms == 0 || idle_ms < limit_ms / 2)
        return;
    /* A wait of our own making is no hang. Each job that is held back gets its chance first. */
    if (tb_governor_state(supervisor->governor).held > 0) {
        tb_governor_release(supervisor->governor, now_ms);
        attempt->progress_ms = now_ms;
        return;
    }
    if (idle_ms < limit_ms)
        return;

    const struct tb_process *hung = find_hung(attempt->tree);
    if (!hung)
        return;
    char *command = tb_process_command(hung->pid);
    if (tb_attempt_stop(supervisor, TB_REASON_HUNG,
                        tb_format("the build hung: no output and no use of the processor for %s, in process %d: %s",
                                  tb_duration_label(limit_ms).text, (int)hung->pid, command)))
        tb_strv_add(&attempt->advice, "Run that command by hand to see what it waits for. If it only needs longer, "
                                      "raise --hang-timeout, or turn it off with --hang-timeout=0");
    free(command);
}

static void check_disks(struct tb_supervisor *supervisor, uint64_t now_ms)
{
    const char *temporary = getenv("TMPDIR");
    const char *folders[TB_COUNT(supervisor->disks)] = {supervisor->settings.tree, temporary ? temporary : "/tmp"};
    struct statvfs disks[TB_COUNT(folders)] = {0};

    for (size_t i = 0; i < TB_COUNT(folders); i++) {
        if (statvfs(folders[i], &disks[i]) < 0 || disks[i].f_blocks == 0)
            continue;
        if (i > 0 && disks[i].f_fsid == disks[0].f_fsid && disks[i].f_blocks == disks[0].f_blocks)
            continue;
        uint64_t free_kib = (uint64_t)disks[i].f_bavail * disks[i].f_frsize / 1024;
        if (tb_disk_trend_update(&supervisor->disks[i], free_kib, now_ms))
            tb_note(supervisor, "the disk that holds %s is about to fill: %s is left", folders[i],
                    tb_size_label(free_kib).text);
    }
}

static void report_status(struct tb_supervisor *supervisor, uint64_t now_ms, const struct tb_governor_state *jobs)
{
    struct tb_attempt *attempt = &supervisor->attempt;
    struct tb_status status = {
        .progress = tb_diagnoser_progress(attempt->diagnoser),
        .jobs = *jobs,
        .elapsed_ms = now_ms,
        .memory_kib = attempt->build_kib,
        .has_terminal = tb_terminal_is_ours(&attempt->terminal),
    };

    supervisor->work.outstanding_jobs = tb_job_history_outstanding(supervisor->sizes, &supervisor->work.outstanding_ms);
    status.left_ms = tb_pace_update(&attempt->pace, status.progress, supervisor->work, now_ms);
    supervisor->settings.on_status(supervisor->settings.data, &status);
}

void tb_vigil_step(struct tb_supervisor *supervisor)
{
    struct tb_attempt *attempt = &supervisor->attempt;
    uint64_t now_ms = tb_now(supervisor), timeout_ms = supervisor->settings.timeout_ms;

    if (timeout_ms > 0 && now_ms >= timeout_ms)
        tb_attempt_stop(supervisor, TB_REASON_TIMEOUT, NULL);
    else if (timeout_ms > 0)
        tb_wake_at(supervisor, timeout_ms);

    if (now_ms >= attempt->vigil_due_ms) {
        struct tb_governor_state jobs = tb_governor_state(supervisor->governor);

        check_hang(supervisor, now_ms);
        if (jobs.running + jobs.held > 0)
            tb_unfinished_touch(supervisor->unfinished);
        check_disks(supervisor, now_ms);
        report_status(supervisor, now_ms, &jobs);
        attempt->vigil_due_ms = now_ms + PERIOD_MS;
    }
    tb_wake_at(supervisor, attempt->vigil_due_ms);
}
