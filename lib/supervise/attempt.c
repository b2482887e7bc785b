/* The life of one run of the command: its phases are in supervisor.h. */
#include "process/late_output.h"
#include "process/variables.h"
#include "supervisor.h"
#include "tbuild/report.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LINGER_MS = 500,          /* for output that is still on its way */
    SILENT_FILTER_MS = 10000, /* for a filter that has more to pass on, since it last did */
    LONGEST_LINGER_MS = 60000,
    LINGER_STEP_MS = 100,
    FAILED_GRACE_MS = 1000,
    CANCELLED_GRACE_MS = 3000,
    TERMINAL_STEP_MS = 100,
    LAST_OOM_VICTIM = -1000,
};

static void begin_ending(struct tb_supervisor *supervisor, uint64_t grace_ms)
{
    struct tb_attempt *attempt = &supervisor->attempt;

    attempt->phase = TB_ENDING;
    attempt->kill.order = (struct tb_kill_order){.grace_ms = grace_ms, .began_ms = tb_now(supervisor)};
    tb_output_drain(supervisor);
    tb_diagnoser_set_signalling(attempt->diagnoser, true);
    tb_wake_at(supervisor, 0);
}

bool tb_attempt_stop(struct tb_supervisor *supervisor, enum tb_reason reason, char *text)
{
    struct tb_attempt *attempt = &supervisor->attempt;

    if (attempt->phase != TB_RUNNING) {
        free(text);
        return false;
    }
    attempt->fate.reason = reason;
    attempt->stop_text = text;
    begin_ending(supervisor, reason == TB_REASON_CANCELLED ? CANCELLED_GRACE_MS : FAILED_GRACE_MS);
    return true;
}

void tb_attempt_finish_kill(struct tb_supervisor *supervisor, struct tb_kill_tree *kill)
{
    struct tb_strv notes = {0};

    tb_kill_tree_invalidate_targets(kill, supervisor->settings.aside_folder, &notes);
    for (size_t i = 0; i < notes.count; i++)
        tb_note(supervisor, "%s", notes.items[i]);
    tb_strv_done(&notes);
    tb_kill_tree_done(kill);
}

static void on_exit_of_command(struct tb_supervisor *supervisor, enum tb_reason reason, int detail)
{
    struct tb_attempt *attempt = &supervisor->attempt;

    if (attempt->phase != TB_RUNNING)
        return;
    attempt->fate.reason = reason;
    attempt->fate.detail = detail;
    attempt->phase = TB_LINGERING;
    attempt->exited_ms = tb_now(supervisor);
}

/* The supervisor has adopted its children, and ends them as it does after any failure. */
static void on_loss_of_reaper(struct tb_supervisor *supervisor)
{
    uv_poll_stop(&supervisor->attempt.news_poll);
    on_exit_of_command(supervisor, TB_REASON_EXITED, W_EXITCODE(0, SIGKILL));
}

static void on_news(uv_poll_t *poll, int status, int events)
{
    struct tb_supervisor *supervisor = poll->data;
    struct tb_child_event news;
    ssize_t length;

    (void)status, (void)events;
    while ((length = recv(supervisor->attempt.reaper.event_fd, &news, sizeof news, 0)) == sizeof news) {
        if (news.kind == TB_CHILD_TERMINAL_SIGNAL)
            tb_control_on_signal(supervisor, news.value);
        else
            on_exit_of_command(supervisor, news.kind == TB_CHILD_EXITED ? TB_REASON_EXITED : TB_REASON_CANNOT_RUN,
                               news.value);
    }
    if (length == 0)
        on_loss_of_reaper(supervisor);
    tb_attempt_step(supervisor);
}

static void step_running(struct tb_supervisor *supervisor)
{
    struct tb_attempt *attempt = &supervisor->attempt;

    tb_terminal_update(&attempt->terminal, attempt->active_ms, tb_now(supervisor));
    if (attempt->terminal.state != TB_TERMINAL_KEPT)
        tb_wake_at(supervisor, tb_now(supervisor) + TERMINAL_STEP_MS);
    tb_suspicion_step(supervisor);
    /* The governor waits its turn, or it would resume and admit what is being ended. */
    if (!tb_doom_step(supervisor) && attempt->phase == TB_RUNNING)
        tb_jobs_step(supervisor);
    tb_vigil_step(supervisor);
}

static bool awaits_output(struct tb_supervisor *supervisor)
{
    struct tb_attempt *attempt = &supervisor->attempt;
    uint64_t now_ms = tb_now(supervisor), waited_ms = now_ms - attempt->exited_ms;
    bool killed = attempt->fate.reason == TB_REASON_EXITED && WIFSIGNALED(attempt->fate.detail);

    if (attempt->output_closed || supervisor->cancelled)
        return false;
    if (waited_ms < LINGER_MS)
        return true;
    /* A command that was killed has left its pipelines in the middle of their work. */
    if (killed || waited_ms >= LONGEST_LINGER_MS ||
        now_ms - TB_MAX(attempt->exited_ms, attempt->active_ms) >= SILENT_FILTER_MS)
        return false;
    tb_rights_raise();
    bool draining = tb_has_draining_filter(tb_scan(attempt->scanner));
    tb_rights_lower();
    return draining;
}

static void note_late_writer(struct tb_supervisor *supervisor)
{
    struct tb_attempt *attempt = &supervisor->attempt;

    tb_rights_raise();
    const struct tb_process *writer = tb_find_writer(tb_scan(attempt->scanner), attempt->reaper.output_fd);
    tb_rights_lower();
    if (writer)
        tb_note(supervisor, "%s (process %d) is still running; what it prints from now on goes only to the log",
                writer->name, (int)writer->pid);
}

static void step_lingering(struct tb_supervisor *supervisor)
{
    struct tb_attempt *attempt = &supervisor->attempt;

    if (awaits_output(supervisor)) {
        tb_wake_at(supervisor, tb_now(supervisor) + LINGER_STEP_MS);
    } else if (tb_verdict_of(&attempt->fate).exit_status != 0) {
        begin_ending(supervisor, FAILED_GRACE_MS);
    } else {
        if (!attempt->output_closed)
            note_late_writer(supervisor);
        attempt->phase = TB_OVER;
    }
}

static void note_survivors(struct tb_supervisor *supervisor)
{
    const struct tb_tree *tree = supervisor->attempt.tree;

    for (size_t i = 0; i < tree->count; i++)
        if (tree->items[i].parent_index < 0)
            tb_note(supervisor, "could not end process %d (%s): it is another user's, or stuck in the kernel",
                    (int)tree->items[i].pid, tree->items[i].name);
}

void tb_attempt_step(struct tb_supervisor *supervisor)
{
    struct tb_attempt *attempt = &supervisor->attempt;

    if (attempt->phase == TB_RUNNING)
        step_running(supervisor);
    if (attempt->phase == TB_LINGERING)
        step_lingering(supervisor);
    if (attempt->phase == TB_ENDING) {
        if (tb_kill_tree_advance(&attempt->kill, attempt->scanner, tb_now(supervisor))) {
            note_survivors(supervisor);
            attempt->phase = TB_OVER;
        }
        tb_wake_at(supervisor, tb_now(supervisor) + TB_KILL_STEP_MS);
    }
    if (attempt->phase == TB_OVER)
        uv_stop(&supervisor->loop);
}

static int start(struct tb_supervisor *supervisor, char *const *command, const struct tb_strv *build_vars)
{
    struct tb_strv vars = {0};

    tb_variables_prepare(command, build_vars, supervisor->gate, supervisor->server.name, &vars);
    struct tb_reaper_settings settings = {
        .command = command,
        .vars = vars.items,
        .log_fd = tb_console_log_fd(supervisor->settings.console),
        .aside_folder = supervisor->settings.aside_folder,
        .server = supervisor->gate ? &supervisor->server : NULL,
    };
    int status = tb_reaper_start(&settings, &supervisor->attempt.reaper);
    tb_strv_done(&vars);
    return status;
}

static void watch(struct tb_supervisor *supervisor, uv_poll_t *poll, int fd, uv_poll_cb on_readable)
{
    uv_poll_init(&supervisor->loop, poll, fd);
    poll->data = supervisor;
    uv_poll_start(poll, UV_READABLE, on_readable);
}

/* The supervisor is needed most when memory has run out. Both measures take privileges that it may lack. */
static void shield_from_memory_pressure(bool shielded)
{
    tb_rights_raise();
    tb_set_oom_score(shielded ? LAST_OOM_VICTIM : 0);
    tb_rights_lower();
    if (shielded)
        mlockall(MCL_CURRENT | MCL_ONFAULT);
}

static void supervise(struct tb_supervisor *supervisor)
{
    struct tb_attempt *attempt = &supervisor->attempt;

    attempt->scanner = tb_scanner_new(attempt->reaper.pid);
    attempt->tree = tb_scanner_tree(attempt->scanner);
    tb_scanner_include_adopted(attempt->scanner);
    supervisor->server.root = attempt->reaper.pid;
    attempt->active_ms = attempt->progress_ms = tb_now(supervisor);
    tb_terminal_init(&attempt->terminal, attempt->reaper.pid);
    watch(supervisor, &attempt->output_poll, attempt->reaper.output_fd, tb_output_on_readable);
    watch(supervisor, &attempt->news_poll, attempt->reaper.event_fd, on_news);
    shield_from_memory_pressure(true);
    tb_wake_at(supervisor, 0);
    uv_run(&supervisor->loop, UV_RUN_DEFAULT);

    shield_from_memory_pressure(false);
    tb_output_drain(supervisor);
    tb_terminal_done(&attempt->terminal);
    tb_doom_done(supervisor);
    tb_suspicion_done(supervisor);
    tb_jobs_done(supervisor);
    uv_timer_stop(&supervisor->timer);
    uv_close((uv_handle_t *)&attempt->output_poll, NULL);
    uv_close((uv_handle_t *)&attempt->news_poll, NULL);
    uv_run(&supervisor->loop, UV_RUN_NOWAIT); /* to finish closing them */
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    tb_reaper_release(&attempt->reaper);
    tb_attempt_finish_kill(supervisor, &attempt->kill);
    tb_scanner_free(attempt->scanner);
}

json_t *tb_supervisor_run(struct tb_supervisor *supervisor, char *const *command, const struct tb_strv *vars,
                          const json_t *facts)
{
    struct tb_attempt *attempt = &supervisor->attempt;

    *attempt = (struct tb_attempt){
        .phase = TB_RUNNING,
        .diagnoser = tb_diagnoser_new(supervisor->settings.rules, tb_suspicion_on_sign, supervisor),
    };
    tb_diagnoser_skip_lines(attempt->diagnoser, supervisor->log_lines);
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* in case the reaper is killed */
    int status = start(supervisor, command, vars);
    if (status == 0)
        supervise(supervisor);
    else
        attempt->fate = (struct tb_fate){.reason = TB_REASON_CANNOT_SUPERVISE, .detail = -status};
    attempt->phase = TB_OVER;

    TB_CLEANUP(tb_strv_done) struct tb_strv known = {0};
    tb_vars_add_json(&known, facts);
    json_t *report = tb_conclude(attempt, command[0], &(struct tb_diagnose_context){.vars = vars, .facts = &known});
    tb_diagnoser_free(attempt->diagnoser);
    tb_strv_done(&attempt->advice);
    free(attempt->stop_text);
    return report;
}
