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

/* Where tbuild cut the build short for a reason of its own, the last lines of the log are not to blame. */
static bool log_may_hold_cause(enum tb_reason reason)
{
    return reason == TB_REASON_EXITED || reason == TB_REASON_ERROR_LINE;
}

json_t *tb_conclude(struct tb_attempt *attempt, const char *program, struct tb_diagnose_context *context)
{
    struct tb_verdict verdict = tb_verdict_of(&attempt->fate);
    bool diagnosed = verdict.exit_status != 0 && log_may_hold_cause(attempt->fate.reason);

    context->result = !diagnosed ? TB_BUILD_SUCCEEDED : verdict.stop_kind ? TB_BUILD_UNKNOWN : TB_BUILD_FAILED;
    context->exit_status = verdict.exit_status == WEXITSTATUS(attempt->fate.detail) ? verdict.exit_status : 0;
    TB_CLEANUP(tb_diagnosis_done) struct tb_diagnosis diagnosis = {0};
    tb_diagnoser_finish(attempt->diagnoser, context, &diagnosis);
    json_t *report = tb_diagnosis_json(&diagnosis);
    json_object_set_new(report, "outcome", json_string(verdict.outcome));
    json_object_set_new(report, "exit_status", json_integer(verdict.exit_status));
    json_object_set_new(report, "stop_reason", json_null());
    if (!verdict.stop_kind || json_is_object(json_object_get(report, "cause")))
        return report;

    char *text = describe_fate(attempt, program);
    json_object_set_new(report, "stop_reason",
                        json_pack("{ss so}", "kind", verdict.stop_kind, "text", tb_json_text(text)));
    json_object_set_new(report, "advice", tb_json_texts(attempt->advice.items));
    if (attempt->fate.reason == TB_REASON_TOO_MANY_JOBS)
        json_object_set_new(report, "remedy", json_pack("{sb}", "fewer_jobs", true));
    free(text);
    return report;
}
