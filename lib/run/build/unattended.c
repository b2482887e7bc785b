#include "unattended.h"
#include "hook.h"

#include <signal.h>
#include <string.h>

#define MACHINE_QUEUE "/run" /* every user can open it, and nobody can remove it */

enum {
    QUEUE_POLL_MS = 250,
    TICKS_BEFORE_INHIBITING = 2, /* a short run does not pay for a call to logind */
    SUMMARY_MAX = 500,
};

static struct tb_sleep_inhibitor sleep_inhibitor; /* it belongs to the process */

void unattended_inhibit_sleep(void)
{
    tb_sleep_inhibitor_acquire(&sleep_inhibitor);
}

void unattended_event(struct unattended *unattended, const char *text)
{
    if (unattended->is_service)
        tb_journal_event(unattended->run_id, text);
}

static void announce_start(struct unattended *unattended, const char *log)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf text = {0};

    tb_buf_puts(&text, "Started ");
    tb_buf_add_command(&text, unattended->options->command.items);
    if (log)
        tb_buf_printf(&text, "; its output goes to %s", log);
    unattended_event(unattended, text.data);
}

static void join_queue(struct unattended *unattended)
{
    const char *named = getenv("TBUILD_QUEUE"), *path = named && *named ? named : MACHINE_QUEUE;
    int status = tb_queue_join(path, &unattended->place);

    if (status < 0)
        tb_say("cannot take turns at %s (%s), so this build starts now", path, strerror(-status));
}

/* The queue is joined before the manager hears READY, so builds run in the order in which they were started. */
void unattended_begin(struct unattended *unattended, const struct tb_options *options, struct tb_record *record,
                      const struct tb_run_result *result)
{
    *unattended = (struct unattended){options, record, result->id, tb_is_service(), .place.fd = -1};
    unattended->notifier = tb_notifier_new();
    if (options->queue)
        join_queue(unattended);
    announce_start(unattended, result->log);
    tb_notify_ready(unattended->notifier, "Starting");
}

void unattended_tick(struct unattended *unattended, const char *status_line)
{
    bool was_refused = sleep_inhibitor.state == TB_INHIBITOR_REFUSED;

    tb_notify_alive(unattended->notifier, status_line);
    if (++unattended->ticks > TICKS_BEFORE_INHIBITING)
        tb_sleep_inhibitor_poll(&sleep_inhibitor);
    if (sleep_inhibitor.state == TB_INHIBITOR_REFUSED && !was_refused)
        unattended_event(unattended, "logind does not let this user block sleep, so the machine may suspend");
}

static void show_state(struct unattended *unattended, enum tb_run_state state, const char *line)
{
    if (unattended->record)
        tb_record_update(unattended->record, state, line, NULL);
    tb_disk_await(); /* whoever hears of it may look at the record */
    tb_notify_alive(unattended->notifier, line);
}

static void show_place(struct unattended *unattended, unsigned ahead)
{
    TB_AUTO_FREE char *builds = tb_format("%u earlier build%s", ahead, ahead == 1 ? "" : "s");
    TB_AUTO_FREE char *line = tb_format("Waiting for %s to finish", builds);

    show_state(unattended, TB_WAITING, line);
    unattended_event(unattended, line);
    if (!unattended->is_service)
        tb_say("waiting for %s to finish", builds);
}

bool unattended_await_turn(struct unattended *unattended)
{
    for (unsigned ahead, shown = 0; tb_cancel_signal() == 0 && (ahead = tb_queue_ahead(&unattended->place)) > 0;
         shown = ahead) {
        if (ahead != shown)
            show_place(unattended, ahead);
        tb_notify_alive(unattended->notifier, NULL);
        tb_loop_wait(-1, QUEUE_POLL_MS);
    }
    return tb_cancel_signal() == 0;
}

void unattended_accepted(struct unattended *unattended)
{
    if (unattended->is_service || unattended->options->queue)
        show_state(unattended, TB_RUNNING, "Building");
}

void unattended_explain_cancel(struct tb_run_result *result)
{
    if (result->outcome == TB_CANCELLED && result->exit_status != 128 + SIGINT && tb_manager_is_stopping())
        tb_result_set_stop_reason(result, TB_STOP_KIND_SHUTDOWN, "the machine was shut down, or its user logged out");
}

/* One line, such as "failed after 3h12m: nvlink error ...". */
static char *summarise(const struct tb_run_result *result)
{
    const char *cause = tb_result_reason(result).text;
    TB_AUTO_FREE char *text =
        tb_format("%s after %s%s%.*s", tb_outcome_names[result->outcome], tb_duration_label(result->duration_ms).text,
                  cause ? ": " : "", SUMMARY_MAX, cause ? cause : "");
    struct tb_buf line = {0};

    tb_buf_add_printable(&line, text);
    return tb_buf_take(&line);
}

void unattended_finish(struct unattended *unattended, const struct tb_run_result *result, const char *report_path)
{
    TB_AUTO_FREE char *summary = summarise(result);

    tb_queue_leave(&unattended->place);
    tb_notify_result(unattended->notifier, summary);
    if (unattended->is_service)
        tb_journal_result(result, summary);
    if (unattended->options->on_finish)
        hook_run(unattended->options->on_finish, result, summary, report_path, unattended->notifier);
    tb_sleep_inhibitor_done(&sleep_inhibitor);
    tb_notifier_free(unattended->notifier);
}
