#include "unattended.h"
#include "handover.h"
#include "hook.h"
#include "options/config.h"
#include "say.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#define MACHINE_QUEUE "/run" /* every user can open it, and nobody can remove it */

enum {
    QUEUE_POLL_MS = 250,
    TICKS_BEFORE_WAKEFULNESS = 2, /* a short run does not pay for a call to logind */
    SUMMARY_MAX = 500,
};

struct unattended {
    const struct options *options;
    struct tb_record *record;
    bool is_service;
    struct tb_notifier *notifier;
    struct tb_queue_place turn;
    unsigned ticks;
};

/* It belongs to the process: logind grants it to root, so it may be taken before the run begins. */
static struct tb_sleep_inhibitor sleep_inhibitor;

static void stay_awake_as_root(void)
{
    tb_sleep_inhibitor_acquire(&sleep_inhibitor);
}

int unattended_prepare(struct options *options)
{
    bool may_detach = !getenv(DETACHED_VARIABLE) && (options->detach || !tb_is_service());

    unsetenv(DETACHED_VARIABLE);
    if (tb_is_service() && !tb_strv_has(&options->given, "queue"))
        options->queue = true;

    int status = options->config ? config_apply(options, may_detach, stay_awake_as_root) : 0;
    options->detach &= may_detach;
    if (tb_service_state_directory())
        tb_state_use(tb_service_state_directory());
    return status;
}

static const char *run_id(const struct unattended *unattended)
{
    return unattended->record ? tb_record_id(unattended->record) : NULL;
}

bool unattended_is_service(const struct unattended *unattended)
{
    return unattended->is_service;
}

void unattended_event(struct unattended *unattended, const char *text)
{
    if (unattended_is_service(unattended))
        tb_journal_event(run_id(unattended), text);
}

static void announce_start(struct unattended *unattended)
{
    struct tb_buf text = {0};

    tb_buf_puts(&text, "Started ");
    tb_buf_add_command(&text, unattended->options->command.items);
    if (unattended->record)
        tb_buf_printf(&text, "; its output goes to %s", tb_record_log_path(unattended->record));
    unattended_event(unattended, text.data);
    tb_buf_done(&text);
}

static void join_queue(struct unattended *unattended)
{
    const char *named = getenv("TBUILD_QUEUE"), *path = named && *named ? named : MACHINE_QUEUE;
    int status = tb_queue_join(path, &unattended->turn);

    if (status < 0)
        say("cannot take turns at %s (%s), so this build starts now", path, strerror(-status));
}

/* The queue is joined before the manager hears READY, so builds run in the order in which they were started. */
struct unattended *unattended_begin(const struct options *options, struct tb_record *record)
{
    struct unattended *unattended = tb_alloc(sizeof *unattended);

    *unattended = (struct unattended){options, record, tb_is_service(), .turn.fd = -1};
    unattended->notifier = tb_notifier_new();
    if (options->queue)
        join_queue(unattended);
    announce_start(unattended);
    tb_notify_ready(unattended->notifier, "Starting");
    return unattended;
}

void unattended_tick(struct unattended *unattended, const char *status_line)
{
    bool was_refused = sleep_inhibitor.state == TB_INHIBITOR_REFUSED;

    tb_notify_alive(unattended->notifier, status_line);
    if (++unattended->ticks > TICKS_BEFORE_WAKEFULNESS)
        tb_sleep_inhibitor_poll(&sleep_inhibitor);
    if (sleep_inhibitor.state == TB_INHIBITOR_REFUSED && !was_refused)
        unattended_event(unattended, "logind does not let this user block sleep, so the machine may suspend");
}

static void show_state(struct unattended *unattended, const char *state, const char *line)
{
    json_t *live = json_pack("{ss ss}", "state", state, "line", line);

    if (unattended->record)
        tb_record_update(unattended->record, live);
    tb_notify_alive(unattended->notifier, line);
    json_decref(live);
}

static void show_place(struct unattended *unattended, unsigned ahead)
{
    char *builds = tb_format("%u earlier build%s", ahead, ahead == 1 ? "" : "s");
    char *line = tb_format("Waiting for %s to finish", builds);

    show_state(unattended, "waiting", line);
    unattended_event(unattended, line);
    if (!unattended_is_service(unattended))
        say("waiting for %s to finish", builds);
    free(line);
    free(builds);
}

bool unattended_await_turn(struct unattended *unattended, const volatile sig_atomic_t *cancelled)
{
    for (unsigned ahead, shown = 0; !*cancelled && (ahead = tb_queue_ahead(&unattended->turn)) > 0; shown = ahead) {
        if (ahead != shown)
            show_place(unattended, ahead);
        tb_notify_alive(unattended->notifier, NULL);
        poll(NULL, 0, QUEUE_POLL_MS);
    }
    return !*cancelled;
}

void unattended_accepted(struct unattended *unattended)
{
    if (unattended_is_service(unattended) || unattended->options->queue)
        show_state(unattended, "running", "Building");
}

void unattended_explain_cancel(json_t *report)
{
    if (tb_equal(tb_json_get_text(report, "outcome"), "cancelled") &&
        tb_json_get_number(report, "exit_status") != 128 + SIGINT && tb_manager_is_stopping())
        json_object_set_new(report, "stop_reason",
                            json_pack("{ss ss}", "kind", TB_STOP_KIND_SHUTDOWN, "text",
                                      "the machine was shut down, or its user logged out"));
}

/* One line, such as "failed after 3h12m: nvlink error ...". */
static char *summarise(const json_t *report)
{
    struct tb_strv fields = {0};
    struct tb_buf line = {0};

    tb_result_fields(report, &fields);
    const char *cause = tb_vars_get(&fields, "TBUILD_CAUSE");
    char *text = tb_format("%s after %s%s%.*s", tb_vars_get(&fields, "TBUILD_OUTCOME"),
                           tb_duration_label(tb_json_get_number(report, "seconds") * 1000).text, *cause ? ": " : "",
                           SUMMARY_MAX, cause);
    tb_buf_add_printable(&line, text);
    free(text);
    tb_strv_done(&fields);
    return tb_buf_take(&line);
}

void unattended_finish(struct unattended *unattended, const json_t *report, const char *report_path)
{
    char *summary = summarise(report);

    tb_queue_leave(&unattended->turn);
    tb_notify_result(unattended->notifier, summary);
    if (unattended_is_service(unattended))
        tb_journal_result(report, summary);
    if (unattended->options->on_finish)
        hook_run(unattended->options->on_finish, report, summary, report_path, unattended->notifier);
    tb_sleep_inhibitor_done(&sleep_inhibitor);
    tb_notifier_free(unattended->notifier);
    free(summary);
    free(unattended);
}
