/* tbuild explain: the cause of a failure, from a saved log. */
#include "annotate.h"
#include "commands.h"
#include "options/flags.h"
#include "say.h"
#include "tbuild/diagnose.h"
#include "tbuild/record.h"
#include "tbuild/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct explain_flags {
    bool json, markdown;
    char *rules;
};

static const struct flag flags[] = {
    {"json", NULL, "Print the JSON report", &flag_switch, offsetof(struct explain_flags, json)},
    {"markdown", NULL, "Print a bug report, without home folders or secrets", &flag_switch,
     offsetof(struct explain_flags, markdown)},
    {"rules", "DIR", "Add the *.rules files in DIR to the built-in rules", &flag_text,
     offsetof(struct explain_flags, rules)},
    {0},
};

static const struct usage usage = {"tbuild explain", "[OPTION...] LOG|-",
                                   "Names the cause of a failed build, and its remedy, from a saved log.", flags, 1};

/* Where tbuild cut the build short, only the record knows that, and which of the last failures were tbuild's doing. */
static void take_from_record(json_t *report, const json_t *run)
{
    static const char *const fields[] = {"cause", "target", "advice", "other_failures"};

    json_object_set(report, "outcome", json_object_get(run, "outcome"));
    for (size_t i = 0; i < TB_COUNT(fields) && json_is_object(json_object_get(run, "cause")); i++)
        json_object_set(report, fields[i], json_object_get(run, fields[i]));
}

static json_t *finish(struct tb_diagnoser *diagnoser, const json_t *run)
{
    static const char *const kept_fields[] = {"command", "facts", "environment", "stop_reason"};
    const char *outcome = tb_json_get_text(run, "outcome"), *name;
    struct tb_strv vars = {0};
    TB_CLEANUP(tb_strv_done) struct tb_strv facts = {0};
    TB_CLEANUP(tb_diagnosis_done) struct tb_diagnosis diagnosis = {0};
    struct tb_diagnose_context context = {.vars = &vars, .facts = &facts};
    json_t *value;

    if (tb_equal(outcome, "ok"))
        context.result = TB_BUILD_SUCCEEDED;
    else if (tb_equal(outcome, "failed") && !json_is_object(json_object_get(run, "stop_reason")))
        context.result = TB_BUILD_FAILED;
    json_object_foreach(json_object_get(json_object_get(run, "environment"), "variables"), name, value) {
        tb_vars_set(&vars, name, json_string_value(value));
    }

    tb_vars_add_json(&facts, json_object_get(run, "facts"));
    tb_diagnoser_finish(diagnoser, &context, &diagnosis);
    json_t *report = tb_diagnosis_json(&diagnosis);
    for (size_t i = 0; i < TB_COUNT(kept_fields); i++)
        if ((value = json_object_get(run, kept_fields[i])))
            json_object_set(report, kept_fields[i], value);
    if (outcome && context.result == TB_BUILD_UNKNOWN)
        take_from_record(report, run);
    tb_strv_done(&vars);
    return report;
}

/* Returns NULL when `problem` says why the log cannot be read. */
static json_t *diagnose(const struct tb_rules *rules, const char *path, int fd, struct tb_buf *problem)
{
    struct tb_diagnoser *diagnoser = tb_diagnoser_new(rules, NULL, NULL);
    int status = tb_diagnoser_read(diagnoser, fd, problem);
    json_t *run = path ? tb_record_report_of_log(path) : NULL, *report = status >= 0 ? finish(diagnoser, run) : NULL;

    if (status > 0 && !run && tb_equal(tb_json_get_text(report, "outcome"), "ok")) {
        tb_buf_puts(problem, "it is a binary file, not a log");
        json_decref(report);
        report = NULL;
    }
    if (report) {
        json_object_set_new(report, "log", tb_json_text(path));
        tb_diagnosis_demangle(report);
    }
    json_decref(run);
    tb_diagnoser_free(diagnoser);
    return report;
}

static int show(const json_t *report, const struct explain_flags *chosen)
{
    struct tb_buf page = {0};

    if (chosen->markdown)
        tb_report_markdown(report, getenv("HOME"), &page);
    else if (!chosen->json)
        tb_report_text(report, wants_colour(STDOUT_FILENO), &page);

    char *text = chosen->json ? tb_json_dump(report) : tb_buf_take(&page);
    int status = print(text);
    free(text);
    annotate(report);
    return status;
}

static int explain(const char *operand, const struct explain_flags *chosen)
{
    const char *path = tb_equal(operand, "-") ? NULL : operand;
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;

    if (fd < 0)
        return fail("cannot explain %s: %s", path, strerror(errno));

    struct tb_rules *rules = tb_rules_new();
    struct tb_buf problem = {0};
    json_t *report = NULL;
    int status;
    if (chosen->rules && tb_rules_add_folder(rules, chosen->rules, &problem) < 0)
        status = fail("%s", problem.data);
    else if (!(report = diagnose(rules, path, fd, &problem)))
        status = fail("cannot explain %s: %s", path ? path : "standard input", tb_buf_text(&problem));
    else
        status = show(report, chosen);
    json_decref(report);
    tb_buf_done(&problem);
    tb_rules_free(rules);
    close(fd);
    return status;
}

int explain_main(int argc, char **argv)
{
    struct explain_flags chosen = {0};
    struct tb_strv operands = {0};
    int status = flags_parse(&usage, &chosen, argc, argv, &operands, NULL);

    if (status == 0 && chosen.json && chosen.markdown)
        status = fail("choose one of --json and --markdown");
    else if (status == 0 && operands.count == 0)
        status = fail("explain needs a log, or - for standard input");
    else if (status == 0)
        status = explain(operands.items[0], &chosen);
    tb_strv_done(&operands);
    free(chosen.rules);
    return status;
}
