/* Joins the diagnosis of an attempt's output with what only the supervisor knows. */
#include "supervisor.h"
#include "tbuild/report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static char *describe_fate(const struct tb_attempt *attempt, const char *program)
{
    int detail = attempt->fate.detail;

    switch (attempt->fate.reason) {
    case TB_REASON_EXITED:
        return tb_format("%s was ended by signal %d (%s)", program, WTERMSIG(detail), strsignal(WTERMSIG(detail)));
    case TB_REASON_CANNOT_RUN:
        if (detail == ENOENT && !strchr(program, '/'))
            return tb_format("%s: command not found", program);
        return tb_format("cannot run %s: %s", program, strerror(detail));
    case TB_REASON_CANNOT_SUPERVISE:
        return tb_format("cannot start a process: %s", strerror(detail));
    default:
        return tb_strdup(attempt->stop_text);
    }
}

/* Where tbuild cut the build short, the log is read like a saved one: an error counts, but the last lines do not. */
static void set_verdict(struct tb_diagnose_context *context, const struct tb_fate *fate, struct tb_verdict verdict)
{
    bool failed_itself =
        (fate->reason == TB_REASON_EXITED || fate->reason == TB_REASON_ERROR_LINE) && !verdict.stop_kind;

    context->result = verdict.exit_status == 0 ? TB_BUILD_SUCCEEDED
                      : failed_itself          ? TB_BUILD_FAILED
                                               : TB_BUILD_UNKNOWN;
    context->exit_status = verdict.exit_status == WEXITSTATUS(fate->detail) ? verdict.exit_status : 0;
}

static void add_stop_reason(json_t *report, const struct tb_attempt *attempt, const char *kind, const char *program)
{
    char *text = describe_fate(attempt, program);
    json_t *advice = tb_json_texts(attempt->advice.items);

    json_object_set_new(report, "stop_reason", json_pack("{ss so}", "kind", kind, "text", tb_json_text(text)));
    if (json_is_object(json_object_get(report, "cause")))
        json_array_extend(advice, json_object_get(report, "advice"));
    json_object_set_new(report, "advice", advice);
    json_object_set_new(report, "remedy",
                        attempt->fate.reason == TB_REASON_TOO_MANY_JOBS ? json_pack("{sb}", "fewer_jobs", true)
                                                                        : json_null());
    free(text);
}

json_t *tb_conclude(struct tb_attempt *attempt, const char *program, struct tb_diagnose_context *context)
{
    struct tb_verdict verdict = tb_verdict_of(&attempt->fate);

    TB_CLEANUP(tb_diagnosis_done) struct tb_diagnosis diagnosis = {0};

    set_verdict(context, &attempt->fate, verdict);
    tb_diagnoser_finish(attempt->diagnoser, context, &diagnosis);
    json_t *report = tb_diagnosis_json(&diagnosis);
    bool has_cause = diagnosis.cause.text;

    json_object_set_new(report, "outcome", json_string(verdict.outcome));
    json_object_set_new(report, "exit_status", json_integer(verdict.exit_status));
    json_object_set_new(report, "stop_reason", json_null());
    if (!has_cause && context->result == TB_BUILD_UNKNOWN)
        json_object_set_new(report, "advice", json_array()); /* it would be on how to save a whole log */
    if (verdict.stop_kind && !(has_cause && attempt->fate.reason == TB_REASON_EXITED))
        add_stop_reason(report, attempt, verdict.stop_kind, program);
    return report;
}
