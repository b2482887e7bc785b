/* Sets each attempt up, and turns what the loop reports into its events. */
#include "attempt.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { LAST_OOM_VICTIM = -1000 };

struct tb_supervisor {
    struct tb_context context;
    struct tb_jobs jobs;
    struct tb_monitor monitor;
    char *gate; /* NULL: there is none, and no server */
    struct tb_gate_server server;
    uint64_t log_lines;
    struct tb_half_made_settings half_made;
    struct tb_half_made *failed_targets; /* of make, in the last attempt */
    bool has_left_half_made;
    struct tb_diagnose_context build;
    struct tb_attempt attempt;
    unsigned cancellations; /* signals received during this attempt */
    pid_t installer;        /* the last pip or uv that no other has started; or 0 */
    uv_poll_t child_events;
};

static void send_event(struct tb_supervisor *supervisor, enum tb_attempt_event event)
{
    tb_attempt_handle(&supervisor->attempt, event, (struct tb_end){0});
}

static void on_timer(uv_timer_t *timer)
{
    struct tb_supervisor *supervisor = timer->data;

    tb_stopping_answer_reports(&supervisor->attempt.stopping);
    send_event(supervisor, TB_ON_STEP);
}

static void on_signal(void *data, struct tb_signal signal)
{
    struct tb_supervisor *supervisor = data;

    if (signal.number == SIGTSTP)
        send_event(supervisor, TB_ON_SUSPEND);
    else
        tb_attempt_handle(&supervisor->attempt, supervisor->cancellations++ == 0 ? TB_ON_CANCEL : TB_ON_CANCEL_AGAIN,
                          (struct tb_end){TB_END_CANCELLED, signal.number});
}

static void on_signal_to_build(struct tb_supervisor *supervisor, int signal)
{
    if (signal == SIGTTIN || signal == SIGTTOU) {
        send_event(supervisor, TB_ON_PROMPT);
    } else if (signal == SIGTSTP) {
        kill(0, SIGTSTP); /* the shell waits until all of `tbuild | tee` has stopped */
    } else {
        tb_cancel_by(signal);
        on_signal(supervisor, (struct tb_signal){signal});
    }
}

static void on_child_event(uv_poll_t *poll, int status, int events)
{
    struct tb_supervisor *supervisor = poll->data;
    struct tb_attempt *attempt = &supervisor->attempt;
    struct tb_child_event event;
    ssize_t length;

    (void)status, (void)events;
    while ((length = recv(attempt->reaper.event_fd, &event, sizeof event, 0)) == sizeof event) {
        if (event.kind == TB_CHILD_TERMINAL_SIGNAL)
            on_signal_to_build(supervisor, event.value);
        else
            tb_attempt_handle(
                attempt, TB_ON_EXIT,
                (struct tb_end){event.kind == TB_CHILD_EXITED ? TB_END_EXITED : TB_END_CANNOT_RUN, event.value});
    }
    if (length == 0) { /* the reaper was killed, and we have adopted its children */
        uv_poll_stop(poll);
        tb_attempt_handle(attempt, TB_ON_EXIT, (struct tb_end){TB_END_EXITED, W_EXITCODE(0, SIGKILL)});
    }
}

/* An installer that a build backend starts prints through the outer one. */
static void note_installer(struct tb_supervisor *supervisor, pid_t pid, bool is_unasked)
{
    if (tb_process_is_within(pid, supervisor->installer))
        return;
    supervisor->installer = pid;
    tb_console_set_verbose(supervisor->context.settings.console, is_unasked);
}

static void on_message(void *data, struct tb_client *client, const struct tb_gate_message *message)
{
    struct tb_supervisor *supervisor = data;
    struct tb_attempt *attempt = &supervisor->attempt;
    bool is_over = !attempt->scanner; /* its parts have been closed */

    if (message && message->word == TB_GATE_PROMPTING)
        send_event(supervisor, TB_ON_SUDO);
    if (message && message->word == TB_GATE_INSTALLER)
        note_installer(supervisor, client->pid, message->is_unasked);
    if (message && (is_over || message->word == TB_GATE_PROMPTING || message->word == TB_GATE_INSTALLER)) {
        tb_gate_say(client->fd, TB_GATE_CARRY_ON);
    } else if (!is_over && !tb_stopping_on_message(&attempt->stopping, attempt->state, client, message) &&
               (message || client->data)) {
        tb_jobs_on_message(&supervisor->jobs, client, message);
        send_event(supervisor, TB_ON_STEP);
    }
}

static void open_gate(struct tb_supervisor *supervisor)
{
    supervisor->gate = tb_find_gate_library(supervisor->context.settings.state_folder);
    if (!supervisor->gate) {
        tb_note(&supervisor->context,
                "the gate library is not installed beside this program; it is as under --no-gate");
        return;
    }
    int status = tb_gate_server_open(&supervisor->server, tb_loop(), on_message, supervisor);
    if (status < 0) {
        tb_note(&supervisor->context, "cannot listen for the gate (%s); it is as under --no-gate", strerror(-status));
        free(supervisor->gate);
        supervisor->gate = NULL;
    }
}

static void tell_notes(struct tb_supervisor *supervisor, struct tb_strv *notes)
{
    for (size_t i = 0; i < notes->count; i++)
        tb_note(&supervisor->context, "%s", notes->items[i]);
    tb_strv_done(notes);
}

struct tb_supervisor *tb_supervisor_new(const struct tb_supervision *settings)
{
    struct tb_supervisor *supervisor = tb_alloc(sizeof *supervisor);
    struct tb_context *context = &supervisor->context;
    struct tb_strv notes = {0};

    *context = (struct tb_context){*settings, .began_ms = tb_clock_ms(), .on_timer = on_timer};
    context->settings.log_lines = settings->log_lines ? settings->log_lines : &supervisor->log_lines;
    uv_timer_init(tb_loop(), &context->timer);
    context->timer.data = supervisor;
    tb_jobs_init(&supervisor->jobs, context);
    supervisor->monitor.jobs = supervisor->monitor.resources.jobs = &supervisor->jobs;
    supervisor->attempt.state = TB_ATTEMPT_OVER;
    supervisor->half_made =
        (struct tb_half_made_settings){settings->state_folder, settings->tree, settings->may_rename};
    tb_half_made_recall(&supervisor->half_made, &notes);
    tell_notes(supervisor, &notes);
    if (settings->gated)
        open_gate(supervisor);
    if (!supervisor->gate && settings->memory_kib > 0)
        tb_note(context, "without the gate, --memory holds no job back, and is only reported if it is passed; jobs are "
                         "still paused if the machine itself is about to run out of memory");
    return supervisor;
}

static int start_reaper(struct tb_supervisor *supervisor, char *const *command, const struct tb_strv *build_environment)
{
    const struct tb_gate_server *server = &supervisor->server;
    TB_CLEANUP(tb_strv_done) struct tb_strv environment = {0};

    tb_prepare_environment(command, build_environment, supervisor->gate, server->name,
                           supervisor->context.settings.shaping, &environment);
    /* The command itself may be an installer that cannot load the gate. */
    tb_console_set_verbose(supervisor->context.settings.console,
                           tb_unbuffer(command, build_environment->items).is_unasked);
    struct tb_reaper_settings settings = {
        .command = command,
        .environment = environment.items,
        .directory = supervisor->context.settings.directory,
        .user = supervisor->context.settings.user,
        .log_fd = tb_console_log_fd(supervisor->context.settings.console),
        .half_made = &supervisor->half_made,
        .private_fds = (int[]){server->listeners[TB_GATE_ABSTRACT].fd, server->listeners[TB_GATE_IN_TMP].fd},
        .private_count = supervisor->gate ? TB_GATE_ROUTES : 0,
        .mark = supervisor->gate ? server->name : NULL,
        .private_file = supervisor->gate ? server->file.sun_path : NULL,
    };
    return tb_reaper_start(&settings, &supervisor->attempt.reaper);
}

static int set_oom_score(int adjustment)
{
    TB_WITH_BUILD_CREDENTIALS;

    return tb_set_oom_score(adjustment);
}

static void open_parts(struct tb_supervisor *supervisor, struct tb_diagnoser *diagnoser)
{
    struct tb_attempt *attempt = &supervisor->attempt;

    tb_scanner_set_root(attempt->scanner, attempt->reaper.pid);
    supervisor->server.root = attempt->reaper.pid;
    attempt->stopping = (struct tb_stopping){attempt->context, &attempt->output, attempt->scanner, &supervisor->build};
    attempt->watch.stopping = &attempt->stopping;
    tb_output_open(&attempt->output, attempt->context, attempt->reaper.output_fd, diagnoser);
    tb_terminal_init(&attempt->terminal, attempt->reaper.pid);
    tb_jobs_begin_attempt(attempt->jobs, attempt->scanner, supervisor->gate);
    tb_monitor_begin_attempt(attempt->monitor);
    uv_poll_init(tb_loop(), &supervisor->child_events, attempt->reaper.event_fd);
    supervisor->child_events.data = supervisor;
    uv_poll_start(&supervisor->child_events, UV_READABLE, on_child_event);
}

static void close_scanner(struct tb_attempt *attempt)
{
    tb_scanner_free(attempt->scanner);
    attempt->scanner = NULL;
}

static void settle(struct tb_supervisor *supervisor, struct tb_half_made **targets)
{
    struct tb_strv notes = {0};

    supervisor->has_left_half_made |= !tb_half_made_settle(targets, &supervisor->half_made, &notes);
    tell_notes(supervisor, &notes);
}

/* Settles the targets of interrupted recipes. The targets of failed recipes are kept for a retry.
 */
static void settle_targets(struct tb_supervisor *supervisor)
{
    struct tb_attempt *attempt = &supervisor->attempt;
    struct tb_recipes *recipes = &attempt->stopping.recipes;
    TB_CLEANUP(tb_half_made_free) struct tb_half_made *targets = NULL;

    for (const struct tb_half_made *kept = attempt->kill.targets; kept; kept = kept->next)
        tb_half_made_add(&targets, kept->path, tb_recipes_target_before(recipes, kept->path));
    settle(supervisor, &targets);
    if (attempt->end.reason != TB_END_EXITED)
        settle(supervisor, &recipes->unremoved_directories);
    tb_half_made_free(&supervisor->failed_targets);
    TB_SWAP(supervisor->failed_targets, recipes->failed_targets);
}

static void close_parts(struct tb_supervisor *supervisor)
{
    struct tb_attempt *attempt = &supervisor->attempt;

    settle_targets(supervisor);
    tb_stopping_done(&attempt->stopping);
    tb_output_close(&attempt->output);
    *attempt->context->settings.log_lines += attempt->output.lines;
    tb_monitor_check_log(attempt->monitor);
    tb_terminal_done(&attempt->terminal);
    tb_jobs_end_attempt(attempt->jobs);
    close_scanner(attempt);
    uv_close((uv_handle_t *)&supervisor->child_events, NULL);
    uv_run(tb_loop(), UV_RUN_NOWAIT); /* to finish closing */
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    tb_reaper_release(&attempt->reaper);
    tb_kill_tree_done(&attempt->kill);
}

/* The supervisor is needed most when memory has run out, so it shields itself as far as its privileges allow. */
static void supervise(struct tb_supervisor *supervisor, struct tb_diagnoser *diagnoser)
{
    open_parts(supervisor, diagnoser);
    int inherited_oom_score = set_oom_score(LAST_OOM_VICTIM);
    mlockall(MCL_CURRENT | MCL_ONFAULT);
    supervisor->cancellations = 0;
    tb_signals_listen(on_signal, supervisor);
    tb_wake_at(&supervisor->context, 0);
    uv_run(tb_loop(), UV_RUN_DEFAULT);
    tb_signals_listen(NULL, NULL);
    set_oom_score(inherited_oom_score);
    close_parts(supervisor);
}

bool tb_supervisor_prepare_retry(struct tb_supervisor *supervisor)
{
    settle(supervisor, &supervisor->failed_targets);
    return !supervisor->has_left_half_made;
}

void tb_supervisor_never_stop(struct tb_supervisor *supervisor)
{
    supervisor->context.settings.stop = TB_STOP_NEVER;
}

void tb_supervisor_run(struct tb_supervisor *supervisor, char *const *command, const struct tb_strv *environment)
{
    struct tb_attempt *attempt = &supervisor->attempt;
    struct tb_context *context = &supervisor->context;
    struct tb_run_result *result = context->settings.result;
    struct tb_diagnoser *diagnoser =
        tb_diagnoser_new(context->settings.rules, tb_output_watch_on_event, &attempt->watch);

    *attempt = (struct tb_attempt){TB_ATTEMPT_RUNNING, .context = context, &supervisor->jobs, &supervisor->monitor};
    supervisor->build =
        (struct tb_diagnose_context){TB_BUILD_FAILED, environment, &result->facts, .command = &result->command};
    tb_diagnoser_skip_lines(diagnoser, *context->settings.log_lines);
    /* In case the reaper is killed, which may happen before we run again. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    attempt->scanner = tb_scanner_new(0);
    tb_scanner_include_adopted(attempt->scanner);
    tb_scanner_include_served(attempt->scanner, supervisor->gate ? supervisor->server.name : NULL);
    int status = start_reaper(supervisor, command, environment);
    if (status == 0)
        supervise(supervisor, diagnoser);
    else
        attempt->end = (struct tb_end){TB_END_CANNOT_SUPERVISE, -status};
    close_scanner(attempt);
    attempt->state = TB_ATTEMPT_OVER;
    attempt->end.killed_alone = supervisor->jobs.killed_alone;
    tb_end_conclude(&attempt->end, command[0], environment, diagnoser, result);
    tb_failed_job_done(&result->failed_job);
    if (result->outcome == TB_FAILED)
        result->failed_job = tb_failed_jobs_take(&supervisor->jobs.failed, &result->diagnosis);
    tb_output_watch_done(&attempt->watch);
    uv_timer_stop(&context->timer);
    tb_end_done(&attempt->end);
    tb_diagnoser_free(diagnoser);
}

void tb_supervisor_free(struct tb_supervisor *supervisor)
{
    if (supervisor->gate)
        tb_gate_server_close(&supervisor->server);
    uv_close((uv_handle_t *)&supervisor->context.timer, NULL);
    uv_run(tb_loop(), UV_RUN_NOWAIT);
    tb_resources_end(&supervisor->monitor.resources);
    tb_jobs_done(&supervisor->jobs);
    tb_half_made_free(&supervisor->failed_targets);
    free(supervisor->gate);
    free(supervisor);
}
