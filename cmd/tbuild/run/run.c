#include "run.h"
#include "display.h"
#include "preflight/preflight.h"
#include "say.h"
#include "tbuild/service.h"
#include "unattended.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_ATTEMPTS = 5, FIRST_DRAFT_MS = 2000, DRAFT_PERIOD_MS = 30000 };

struct run {
    const struct options *options;
    struct tb_rules *rules;
    struct tb_record *record; /* NULL when there is nowhere to keep one */
    struct unattended *unattended;
    struct display display;
    struct preflight *preflight;
    struct tb_supervisor *supervisor;
    json_t *report;
    uint64_t began_ms, draft_due_ms;
};

/* Before the supervisor takes over. */
static volatile sig_atomic_t early_signal;

static void on_early_signal(int signal)
{
    early_signal = signal;
}

/* A lost terminal, a closed pipe and a limit on the log's size must not end the build. */
static void set_up_signals(void)
{
    struct sigaction note = {.sa_handler = on_early_signal};

    if (tb_is_service())
        signal(SIGPIPE, SIG_DFL); /* systemd ignores it, where a shell would not */
    tb_inherited_save();
    sigaction(SIGINT, &note, NULL);
    sigaction(SIGQUIT, &note, NULL);
    sigaction(SIGTERM, &note, NULL);
    signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGTTOU, SIG_IGN); /* the terminal is taken back from the background */
    signal(SIGCHLD, SIG_DFL);
}

static void merge(json_t *report, json_t *fields)
{
    json_object_update(report, fields);
    json_decref(fields);
}

static void end_unstarted(struct run *run, const char *outcome, int exit_status)
{
    merge(run->report, json_pack("{ss si}", "outcome", outcome, "exit_status", exit_status));
}

static void refuse(struct run *run, const char *kind, const char *text)
{
    end_unstarted(run, "refused", EXIT_TBUILD);
    json_object_set_new(run->report, "stop_reason", json_pack("{ss so}", "kind", kind, "text", tb_json_text(text)));
}

static bool has_outcome(const struct run *run, const char *outcome)
{
    return tb_equal(tb_json_get_text(run->report, "outcome"), outcome);
}

/* Without --fix, only PyTorch is known to be safe to run twice. A job that was killed even when it ran alone would not
 * be helped. */
static bool wants_fewer_jobs(const struct run *run, const json_t *remedy)
{
    return preflight_is_pytorch(run->preflight) && json_is_true(json_object_get(remedy, "fewer_jobs")) &&
           tb_json_get_number(json_object_get(run->report, "memory"), "reruns") == 0;
}

static bool apply_remedy(struct run *run)
{
    json_t *remedy = json_object_get(run->report, "remedy"), *attempts = json_object_get(run->report, "attempts");

    if (!has_outcome(run, "failed") || !json_is_object(remedy) || json_array_size(attempts) + 1 == MOST_ATTEMPTS)
        return false;
    if ((!run->options->fix && !wants_fewer_jobs(run, remedy)) || tb_supervisor_is_cancelled(run->supervisor))
        return false;

    json_t *allowed = run->options->fix ? json_incref(remedy) : json_pack("{sb}", "fewer_jobs", true);
    tb_rights_raise();
    char *fix = preflight_remedy(run->preflight, allowed);
    tb_rights_lower();
    json_decref(allowed);
    if (!fix)
        return false;

    const json_t *cause = tb_record_reason(run->report);
    const char *error = tb_json_get_text(cause, "text");
    json_array_append_new(attempts, json_pack("{sO? so}", "cause", cause, "fix", tb_json_text(fix)));
    char *text = tb_format("%.300s; trying again: %s", error ? error : "the build failed", fix);
    display_event(&run->display, TB_EVENT_NOTABLE, text);
    free(text);
    free(fix);
    return true;
}

static void follow_up(struct run *run)
{
    json_t *remedy = json_object_get(run->report, "remedy");
    bool checking = has_outcome(run, "ok") && !tb_supervisor_is_cancelled(run->supervisor);

    tb_rights_raise();
    json_t *check = checking ? preflight_check_import(run->preflight, run->rules) : NULL;
    char *next = json_is_object(remedy) ? preflight_next_command(run->preflight, remedy) : NULL;
    tb_rights_lower();

    json_object_set_new(run->report, "import_check", check ? check : json_null());
    if (next) {
        char *advice = tb_format("Run next: `%s`", next);

        json_array_append_new(json_object_get(run->report, "advice"), tb_json_text(advice));
        free(advice);
    }
    free(next);
}

static void attempt_until_settled(struct run *run)
{
    json_object_set_new(run->report, "attempts", json_array());
    do {
        preflight_describe(run->preflight, run->report);
        merge(run->report, tb_supervisor_run(run->supervisor, preflight_command(run->preflight),
                                             preflight_vars(run->preflight), json_object_get(run->report, "facts")));
        tb_supervisor_describe(run->supervisor, run->report);
        display_clear(&run->display);
    } while (apply_remedy(run));
    tb_diagnosis_demangle(run->report);
    follow_up(run);
}

/* After a frozen board has been reset, this is what shows how its memory went. */
static void save_draft(struct run *run)
{
    json_t *draft = json_pack("{sO}", "attempts", json_object_get(run->report, "attempts"));

    preflight_describe(run->preflight, draft);
    tb_supervisor_describe(run->supervisor, draft);
    tb_record_draft(run->record, draft);
    json_decref(draft);
}

static void on_status(void *data, const struct tb_status *status)
{
    struct run *run = data;

    display_status(&run->display, status);
    if (run->record && status->elapsed_ms >= run->draft_due_ms) {
        save_draft(run);
        run->draft_due_ms = status->elapsed_ms + DRAFT_PERIOD_MS;
    }
}

static void on_event(void *data, enum tb_event_level level, const char *text)
{
    struct run *run = data;

    display_event(&run->display, level, text);
}

static void supervise(struct run *run)
{
    const struct options *options = run->options;
    char *state_folder = tb_state_folder();
    struct tb_supervision settings = {
        .stop = options->stop,
        .memory_kib = options->memory_kib,
        .timeout_ms = options->timeout_ms,
        .hang_timeout_ms = options->hang_timeout_ms,
        .use_gate = !options->no_gate,
        .may_restart = !options->no_env && (options->fix || preflight_is_pytorch(run->preflight)),
        .state_folder = state_folder,
        .tree = preflight_tree(run->preflight),
        .aside_folder = run->record ? tb_record_folder(run->record) : NULL,
        .rules = run->rules,
        .console = run->display.console,
        .on_event = on_event,
        .on_status = on_status,
        .data = run,
    };
    int status = tb_supervisor_new(&settings, &run->supervisor);

    if (status < 0)
        refuse(run, "cannot-supervise", strerror(-status));
    else if (!early_signal)
        attempt_until_settled(run);
    free(state_folder);
}

static bool load_rules(struct run *run)
{
    struct tb_buf problem = {0};
    bool loaded = !run->options->rules || tb_rules_add_folder(run->rules, run->options->rules, &problem) == 0;

    if (!loaded)
        refuse(run, "bad-rules", tb_buf_text(&problem));
    tb_buf_done(&problem);
    return loaded;
}

static bool pass_preflight(struct run *run)
{
    tb_rights_raise();
    run->preflight = preflight_new(run->options);
    preflight_announce(run->preflight);
    if (!preflight_refuses(run->preflight) && !early_signal)
        preflight_apply(run->preflight);
    tb_rights_lower();

    preflight_describe(run->preflight, run->report);
    if (preflight_refuses(run->preflight)) {
        end_unstarted(run, "refused", EXIT_TBUILD);
        return false;
    }
    unattended_accepted(run->unattended);
    return true;
}

static void build(struct run *run)
{
    if (!load_rules(run))
        return;
    if (unattended_await_turn(run->unattended, &early_signal)) {
        run->began_ms = tb_clock_ms();
        if (pass_preflight(run))
            supervise(run);
    }
    if (early_signal)
        end_unstarted(run, "cancelled", 128 + early_signal);
}

static void add_note(struct run *run, const char *text)
{
    if (!json_object_get(run->report, "notes"))
        json_object_set_new(run->report, "notes", json_array());
    json_array_append_new(json_object_get(run->report, "notes"), tb_json_text(text));
}

static void finish_record(struct run *run)
{
    int restored = tb_record_restore(run->record);

    tb_record_describe(run->record, run->report);
    if (restored > 0)
        add_note(run, "something removed this run's record during the build, so it has been written again");
    if (restored < 0) {
        add_note(run, "something removed this run's log during the build, and it could not be written again");
        json_object_set_new(run->report, "log", json_null());
    }
    int status = tb_record_finish(run->record, run->report);
    if (status < 0)
        say("cannot write the report to %s: %s", tb_record_report_path(run->record), strerror(-status));
}

static void save_report(struct run *run)
{
    uint64_t elapsed_ms = tb_clock_ms() - run->began_ms;

    json_object_set_new(run->report, "seconds", json_real(elapsed_ms / 1e3));
    unattended_explain_cancel(run->report);
    if (run->record)
        finish_record(run);
    if (run->options->report) {
        char *text = tb_json_dump(run->report);
        int status = tb_write_atomically(run->options->report, text, strlen(text));

        if (status < 0)
            say("cannot write the report to %s: %s", run->options->report, strerror(-status));
        free(text);
    }
}

static struct tb_record *create_record(const struct options *options)
{
    struct tb_record *record = NULL;
    char *directory = getcwd(NULL, 0);
    int status = tb_record_create(options->name, options->command.items, directory ? directory : ".", &record);

    if (status < 0)
        say("this run will have no log or record: %s", strerror(-status));
    free(directory);
    return record;
}

int run_build(const struct options *options)
{
    set_up_signals();
    struct run run = {
        .options = options,
        .rules = tb_rules_new(),
        .record = create_record(options),
        .report = json_pack("{si ss si sn s[] sn}", "format", 1, "outcome", "refused", "exit_status", EXIT_TBUILD,
                            "cause", "advice", "log"),
        .began_ms = tb_clock_ms(),
        .draft_due_ms = FIRST_DRAFT_MS,
    };
    run.unattended = unattended_begin(options, run.record);
    if (display_open(&run.display, options->quiet, run.record, run.unattended))
        build(&run);
    else
        refuse(&run, "cannot-supervise", "cannot start a thread");
    save_report(&run);
    tb_supervisor_free(run.supervisor);
    preflight_free(run.preflight);
    display_close(&run.display, run.report);
    unattended_finish(run.unattended, run.report, run.record ? tb_record_report_path(run.record) : options->report);

    int exit_status = tb_json_get_number(run.report, "exit_status");
    json_decref(run.report);
    tb_record_free(run.record);
    tb_rules_free(run.rules);
    return exit_status;
}
