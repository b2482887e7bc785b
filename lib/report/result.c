#include "tbuild/report.h"

const char *const tb_outcome_names[] = {NULL, "ok", "failed", "cancelled", "timeout", "refused"};
const char *const tb_run_state_names[] = {NULL, "waiting", "running", "finished", "interrupted"};
const char *const tb_level_names[] = {"hint", "warning", "refusal"};
const char *const tb_certainty_names[] = {"guess", "checked", "proved"};
const char *const tb_series_names[] = {"memory_kib", "capacity_kib", "running", "held", "evictions"};

struct tb_label tb_utc_label(time_t when)
{
    struct tb_label label;
    struct tm utc;

    strftime(label.text, sizeof label.text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&when, &utc));
    return label;
}

static void stop_reason_done(struct tb_stop_reason *reason)
{
    free(reason->kind);
    free(reason->text);
}

void tb_result_set_stop_reason(struct tb_run_result *result, const char *kind, const char *text)
{
    stop_reason_done(&result->stop_reason);
    result->stop_reason = (struct tb_stop_reason){tb_strdup_or_null(kind), tb_strdup_or_null(text)};
}

void tb_result_add_attempt(struct tb_run_result *result, char *fix)
{
    result->attempts = tb_resize(result->attempts, result->attempt_count + 1, sizeof *result->attempts);
    result->attempts[result->attempt_count++] =
        (struct tb_failed_attempt){result->diagnosis.cause, result->stop_reason, fix};
    result->diagnosis.cause = (struct tb_error){0};
    result->stop_reason = (struct tb_stop_reason){0};
}

struct tb_stop_reason tb_result_reason(const struct tb_run_result *result)
{
    const struct tb_error *cause = &result->diagnosis.cause;

    return cause->text ? (struct tb_stop_reason){cause->kind, cause->text} : result->stop_reason;
}

void tb_result_done(struct tb_run_result *result)
{
    struct tb_import_check *check = &result->import_check;
    char *texts[] = {result->id,          result->name, result->directory, result->log,
                     result->status_line, check->text,  check->output,     check->kind};
    struct tb_strv *lists[] = {&result->notes, &result->command, &result->facts, &result->repairs, &check->advice};

    for (size_t i = 0; i < TB_COUNT(texts); i++)
        free(texts[i]);
    for (size_t i = 0; i < TB_COUNT(lists); i++)
        tb_strv_done(lists[i]);
    for (size_t i = 0; i < result->attempt_count; i++) {
        tb_error_done(&result->attempts[i].cause);
        stop_reason_done(&result->attempts[i].stop_reason);
        free(result->attempts[i].fix);
    }
    free(result->attempts);
    for (size_t i = 0; i < result->job_run_count; i++)
        free(result->job_runs[i].file);
    free(result->job_runs);
    stop_reason_done(&result->stop_reason);
    tb_plan_done(&result->plan);
    tb_diagnosis_done(&result->diagnosis);
    tb_failed_job_done(&result->failed_job);
    tb_torch_trial_done(&check->torch);
}
