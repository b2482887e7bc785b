/* Any bytes give a whole report, and a last screen without control characters. No error and no failed job is lost. */
#include "fuzz.h"
#include "tbuild/diagnose.h"
#include "tbuild/report.h"

#include <string.h>

struct heard {
    bool error, failure, signalling;
};

static void read_event(void *data, const struct tb_log_event *event)
{
    struct heard *heard = data;

    heard->error |= event->kind == TB_LOG_ERROR;
    heard->failure |= !heard->signalling && (event->kind == TB_LOG_MAKE_FAILED || event->kind == TB_LOG_NINJA_FAILED);
    require(event->line > 0 && strlen(event->text) > 0 && (!event->cause || strlen(event->cause) > 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct tb_rules *rules;
    struct tb_diagnose_context context = {.result = size % 3};
    struct heard heard = {0};
    struct tb_buf screen = {0};

    rules = rules ? rules : tb_rules_new();
    struct tb_diagnoser *diagnoser = tb_diagnoser_new(rules, read_event, &heard);
    tb_diagnoser_feed(diagnoser, (const char *)data, size / 2);
    tb_diagnoser_set_signalling(diagnoser, heard.signalling = size % 5 == 0);
    tb_diagnoser_feed(diagnoser, (const char *)data + size / 2, size - size / 2);
    TB_CLEANUP(tb_result_done) struct tb_run_result result = TB_RUN_RESULT_EMPTY;
    tb_diagnoser_finish(diagnoser, &context, &result.diagnosis);
    json_t *report = tb_diagnosis_json(&result.diagnosis);
    tb_diagnoser_free(diagnoser);

    require(context.result != TB_BUILD_FAILED || tb_equal(tb_json_get_text(report, "outcome"), "failed"));
    require(!heard.error || result.diagnosis.cause.text || result.diagnosis.passed_over_count > 0);
    require(!heard.failure || result.diagnosis.failed || result.diagnosis.passed_over_count > 0);
    require(json_is_array(json_object_get(report, "advice")) && json_object_get(report, "cause"));
    tb_report_text(&result, false, &screen);
    require(!strpbrk(screen.data, "\033\r\a\b"));
    tb_buf_done(&screen);
    json_decref(report);
    return 0;
}
