/* At the end of the log: whether the build failed, and of which error. */
#include "advice.h"
#include "state.h"

#include <ctype.h>
#include <string.h>

static const char cut_advice[] =
    "The cause is not in this log, which shows only that the build failed. The real error came earlier, often by "
    "hundreds of lines. Run the build again, which goes on from where it stopped, and explain all of its output: "
    "`YOUR-BUILD-COMMAND 2>&1 | tee build.log; tbuild explain build.log`";
static const char probe_advice[] =
    "The cause is not in this log. These are CMake's probes, as in CMakeError.log, and they fail in every healthy "
    "build too. Explain the output of the build itself: `YOUR-BUILD-COMMAND 2>&1 | tee build.log; tbuild explain "
    "build.log`";
static const char interrupted_advice[] =
    "The build was interrupted, by Ctrl-C or by a signal, and shows no error. Run it again to go on.";
static const char silent_advice[] =
    "The cause is not in this log: the job failed without saying why. Run it by hand, or have the build show its "
    "commands (make V=1 VERBOSE=1, ninja -v, sh -x).";

static const char *context_text(const struct error *error, size_t i)
{
    const char *text = i < error->context_count ? error->context[i].text : "";

    return text + strspn(text, " ");
}

/* Compilers name the location on the line itself, rustc after it, and Python, CMake and gfortran before it. */
static bool find_location(const struct error *error, struct tb_source_location *location)
{
    size_t own = error->context_count - error->lines_after - 1;

    if (tb_location_read(error->text, location))
        return true;
    if (tb_after(context_text(error, own + 1), "--> "))
        return tb_location_read_introduced(context_text(error, own + 1), location);
    for (size_t i = own; i-- > 0;) {
        const char *text = context_text(error, i);

        if (tb_location_read_introduced(text, location) &&
            (tb_after(text, "File \"") || tb_after(text, "CMake Error") ||
             (text == location->file && tb_equal(location->rest, ":"))))
            return true;
    }
    return false;
}

static const char *plain_kind(const struct error *error)
{
    if (error->form != FORM_LINE)
        return error->form == FORM_CMAKE ? "cmake-error" : "python-exception";
    return error->role.severity == TB_SEVERITY_LAST_OUTPUT ? "last-output" : "error";
}

static struct tb_error describe(const struct error *error, const struct tb_rule *rule)
{
    bool general = !rule || (!rule->why && error->form != FORM_LINE && error->role.origin != TB_FROM_COMPILER);

    return (struct tb_error){error->line, tb_strdup(error->text), tb_strdup(general ? plain_kind(error) : rule->kind),
                             error->count};
}

static struct tb_error describe_cause(const struct error *error, const struct tb_rule *rule,
                                      const struct tb_strv *values)
{
    struct tb_error cause = describe(error, rule);
    struct tb_source_location location;

    if (find_location(error, &location)) {
        cause.file = tb_strndup(location.file, location.file_length);
        cause.file_line = location.line;
    }
    if (rule && rule->why)
        cause.why = tb_template_fill(rule->why, values);
    if (!rule && error->role.severity == TB_SEVERITY_LAST_OUTPUT)
        cause.why = tb_strdup("The job failed without a recognised error. This is what it said last.");
    cause.context = tb_resize(NULL, error->context_count, sizeof *cause.context);
    for (size_t i = 0; i < error->context_count; i++)
        cause.context[cause.context_count++] =
            (struct tb_quoted_line){error->context[i].number, tb_strdup(error->context[i].text)};
    return cause;
}

static void add_other_failure(struct tb_diagnosis *diagnosis, const struct tb_diagnoser *diagnoser,
                              const struct failure *failure, struct tb_strv *values)
{
    if (severity_of(failure->error) < TB_SEVERITY_ERROR)
        return;
    diagnosis->others[diagnosis->other_count++] = (struct tb_other_failure){
        describe(failure->error, advice_find_rule(diagnoser->rules, diagnoser->matcher, failure, values)),
        failure->target ? tb_strdup(failure->target) : NULL};
}

static const char *advice_without_cause(const struct tb_diagnoser *diagnoser, const struct failure *failure, bool live)
{
    if (diagnoser->interrupted)
        return interrupted_advice;
    if (failure->target && tb_target_is_probe(failure->target))
        return probe_advice;
    return live ? silent_advice : cut_advice;
}

static void add_first_failure(struct tb_diagnosis *diagnosis, const struct tb_diagnoser *diagnoser,
                              const struct failure *failure, bool live, struct tb_strv *values)
{
    diagnosis->failed = true;
    diagnosis->target = failure->target ? tb_strdup(failure->target) : NULL;
    diagnosis->progress = failure->progress;
    if (!failure->error || (failure->error->doubtful && !live)) {
        tb_strv_add(&diagnosis->advice, advice_without_cause(diagnoser, failure, live));
        return;
    }
    const struct tb_rule *rule = advice_find_rule(diagnoser->rules, diagnoser->matcher, failure, values);
    diagnosis->cause = describe_cause(failure->error, rule, values);
    if (rule)
        advice_give(rule, values, diagnosis);
}

static void add_learned(struct tb_diagnosis *diagnosis, const struct tb_strv *learned)
{
    for (size_t i = 0; i < learned->count; i++) {
        if (learned->items[i][0] == '$')
            tb_strv_add(&diagnosis->learned_variables, learned->items[i] + 1);
        else if (isalpha((unsigned char)learned->items[i][0]))
            tb_strv_add(&diagnosis->learned_facts, learned->items[i]);
    }
}

/* What the context says replaces what the log said. */
static void add_context(struct tb_strv *values, const struct tb_diagnose_context *context)
{
    for (size_t i = 0; context->vars && i < context->vars->count; i++) {
        TB_AUTO_FREE char *assignment = tb_format("$%s", context->vars->items[i]);

        if (strchr(assignment, '='))
            tb_vars_put(values, assignment);
    }
    for (size_t i = 0; context->facts && i < context->facts->count; i++)
        tb_vars_put(values, context->facts->items[i]);
    if (!tb_vars_get(values, "jobs"))
        tb_vars_set(values, "jobs", tb_vars_get(values, "$MAX_JOBS"));
}

void select_cause(struct tb_diagnoser *diagnoser, const struct tb_diagnose_context *context, struct tb_diagnosis *ret)
{
    const struct tb_strv *learned = tb_matcher_learned(diagnoser->matcher);
    bool live = context->result == TB_BUILD_FAILED;
    bool failed =
        live || (context->result == TB_BUILD_UNKNOWN && !failed_tools_recovered(&diagnoser->tools, diagnoser->work));
    const struct tool_failures *blamed = failed ? failed_tools_conclude(&diagnoser->tools) : NULL;
    TB_CLEANUP(tb_strv_done) struct tb_strv values = {0};

    *ret = (struct tb_diagnosis){.progress = diagnoser->progress};
    add_learned(ret, learned);
    tb_strv_add_all(&values, learned->items);
    add_context(&values, context);
    if (blamed)
        add_first_failure(ret, diagnoser, &blamed->failures[0], live, &values);
    for (size_t i = 1; blamed && i < blamed->count; i++)
        add_other_failure(ret, diagnoser, &blamed->failures[i], &values);
}
