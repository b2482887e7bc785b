#include "tbuild/result.h"

#include <fnmatch.h>

enum { SUMMARY_PART_MAX = 500 };

const char *const tb_outcome_names[] = {NULL, "ok", "failed", "cancelled", "timeout", "refused"};
const char *const tb_run_state_names[] = {NULL, "waiting", "running", "finished", "interrupted"};
const char *const tb_level_names[] = {"hint", "warning", "refusal"};
const char *const tb_certainty_names[] = {"guess", "checked", "proved"};
const char *const tb_series_names[] = {"memory_kib", "capacity_kib", "running", "held", "evictions"};
const char *const tb_hold_names[] = {"memory", "peer", "others", "jobs", "pressure", "disk", "rerun"};

const char *tb_hold_words(enum tb_hold hold)
{
    static const char *const words[TB_HOLDS] = {
        [TB_HOLD_MEMORY] = "for memory",
        [TB_HOLD_PEERS] = "for another build",
        [TB_HOLD_OTHER_PROGRAMS] = "for other programs",
        [TB_HOLD_JOB_LIMIT] = "by the limit on jobs",
        [TB_HOLD_PRESSURE] = "until memory pressure falls",
        [TB_HOLD_DISK] = "for room on the disk",
        [TB_HOLD_RERUN] = "for a killed job to run alone",
    };

    return words[hold < TB_HOLDS ? hold : TB_HOLD_MEMORY];
}

struct tb_label tb_utc_label(time_t when)
{
    struct tb_label label;
    struct tm utc;

    strftime(label.text, sizeof label.text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&when, &utc));
    return label;
}

struct tb_label tb_local_label(time_t when)
{
    struct tb_label label;
    struct tm local;

    strftime(label.text, sizeof label.text, "%Y-%m-%d %H:%M", localtime_r(&when, &local));
    return label;
}

static void stop_reason_done(struct tb_stop_reason *reason)
{
    free(reason->kind);
    free(reason->text);
    free(reason->run);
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

const char *tb_result_word(const struct tb_run_result *result)
{
    bool has_outcome = result->outcome != TB_NO_OUTCOME && result->state != TB_INTERRUPTED;

    return has_outcome ? tb_outcome_names[result->outcome] : tb_run_state_names[result->state];
}

bool tb_result_warns_of(const struct tb_run_result *result, const struct tb_finding *finding)
{
    /* Any other kind may speak of what was built, as gpu-too-old and numpy-too-new do. */
    static const char foretells_failure[] =
        "@(@(clang|cmake|cuda|cudnn|gcc|glibc|packaging|python|setuptools|torch)-too-@(old|new)|*-newer-than-*|"
        "gcc-*-with-*|old-cxx-standard|build-requirement|cuda-mismatch|unknown-arch|bad-arch-list|missing-*|"
        "no-@(cmake|compiler|contrib|nvtoolsext|python-headers|swap|torch)|not-hipified|nccl-@(wanted|needs-edit)|"
        "unwritable-*|disk-*|install-prefix)";

    return finding->level == TB_WARNING &&
           (result->outcome != TB_OK || fnmatch(foretells_failure, finding->kind, FNM_EXTMATCH) != 0);
}

void tb_result_add_warnings(const struct tb_run_result *result, struct tb_strv *texts)
{
    for (size_t i = 0; i < result->plan.finding_count; i++)
        if (tb_result_warns_of(result, &result->plan.findings[i]))
            tb_strv_add(texts, result->plan.findings[i].text);
    if (result->import_check.text && !result->import_check.ok)
        tb_strv_add(texts, result->import_check.text);
}

static void add_part(struct tb_buf *line, const char *text)
{
    TB_AUTO_FREE char *masked = tb_mask(text);

    tb_buf_add_cut(line, masked, SUMMARY_PART_MAX);
}

char *tb_result_summary(const struct tb_run_result *result)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv warnings = {0};
    const char *cause = tb_result_reason(result).text;
    struct tb_buf line = {0};

    tb_result_add_warnings(result, &warnings);
    tb_buf_printf(&line, "%s after %s%s", tb_result_word(result),
                  tb_duration_label(TB_MAX(result->duration_ms, 0)).text, cause ? ": " : "");
    add_part(&line, cause ? cause : "");
    if (warnings.count > 0) {
        tb_buf_printf(&line, warnings.count > 1 ? "; %zu warnings, the first: " : "; warning: ", warnings.count);
        add_part(&line, warnings.items[0]);
    }
    tb_buf_printf(&line, "%s%s", result->hook_failure ? "; " : "", result->hook_failure ? result->hook_failure : "");
    return tb_buf_take(&line);
}

void tb_result_done(struct tb_run_result *result)
{
    struct tb_import_check *check = &result->import_check;
    char *texts[] = {result->id,          result->name,      result->directory,   result->log,
                     result->status_line, result->waiting,   check->text,         check->output,
                     check->kind,         result->last_good, result->hook_failure};
    struct tb_strv *lists[] = {&result->notes, &result->command, &result->facts, &result->repairs, &result->changes};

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
    tb_remedies_done(&check->remedies);
    tb_torch_import_done(&check->torch);
    tb_artifacts_done(&result->artifacts);
}

void tb_result_reset(struct tb_run_result *result)
{
    tb_result_done(result);
    *result = (struct tb_run_result)TB_RUN_RESULT_EMPTY;
}
