/* When a tool says that a job has failed, finds that job's clue and hands both to the cascade. */
#include "state.h"

#include <stdlib.h>

/* How far back a clue may lie, in lines or in steps of the build. */
enum {
    HINT_LINES = 60,          /* from a hint to its verdict, with a traceback between them */
    LIKELY_STEPS = 50,        /* that other jobs may start while a failing one winds up */
    LIKELY_LINES_AT_END = 15, /* of a wrapper's parting words, in a log that has no verdict */
    ERROR_LINES_AT_END = 60,
    STEPS_AT_END = 4, /* between a compiler's error and the end of a paste, under make */
};

static uint64_t latest_line(const struct tb_diagnoser *diagnoser)
{
    const struct past_line *latest = history_at(&diagnoser->history, 0);

    return latest ? latest->number : 0;
}

struct failure_notice notice_new(const struct tb_diagnoser *diagnoser, enum tool_kind kind)
{
    return (struct failure_notice){
        .tool_kind = kind,
        .role = kind == TOOL_WRAPPER ? ROLE_FALLOUT : ROLE_NONE,
        .target = "",
        .line = latest_line(diagnoser),
        .work = diagnoser->work,
        .job_line = diagnoser->job.line,
        .progress = diagnoser->progress,
    };
}

static bool is_out_of_reach(const struct error *error, const struct failure_notice *notice)
{
    uint64_t steps = (notice->work - error->work) / WORK_STEP;

    if (error->role == ROLE_HINT)
        return steps > 0 || notice->line - error->line > HINT_LINES;
    return error->role == ROLE_LIKELY && steps > LIKELY_STEPS;
}

/* A silent recipe may compile a probe, shrug, and go on to the file that fails it. One command for both is echoed. */
static bool may_be_a_probe(const struct tb_diagnoser *diagnoser, const struct error *error,
                           const struct failure_notice *notice)
{
    bool handwritten = notice->tool_kind == TOOL_MAKE && !notice->generated && !tb_target_is_object(notice->target);

    return handwritten && error->unit && !tb_target_is_made_from(notice->target, error->unit) &&
           !history_started(&diagnoser->history, tb_basename(error->unit), 0);
}

static struct error *choose_error(const struct tb_diagnoser *diagnoser, const struct failure_notice *notice)
{
    struct error *error = errors_choose(&diagnoser->errors, notice->target);
    struct error *latest = errors_latest(&diagnoser->errors);

    if (!error || is_out_of_reach(error, notice))
        return NULL;
    return latest && latest->unit && may_be_a_probe(diagnoser, error, notice) ? latest : error;
}

/* Whether the job is known to have run just above its verdict, so that what stands there is that job's output. */
static bool follows_its_job(const struct failure_notice *notice)
{
    if (notice->tool_kind == TOOL_MAKE)
        return !tb_target_is_object(notice->target) &&
               (notice->status != MAKE_FAILURE_STATUS || !tb_target_runs_sub_make(notice->target));
    return notice->tool_kind == TOOL_NINJA || notice->role == ROLE_VERDICT;
}

static struct error *error_from_last_output(const struct tb_diagnoser *diagnoser, const struct failure_notice *notice,
                                            uint64_t after)
{
    const struct past_line *past =
        history_last_output(&diagnoser->history, diagnoser->matcher, TB_MAX(after, diagnoser->notice_line));
    struct error *error = past ? error_new(&diagnoser->history, past, past->text, ROLE_LAST_OUTPUT) : NULL;

    if (error)
        error->doubtful = past->dying || (!tb_starts_with_location(past->text) && !follows_its_job(notice));
    return error;
}

/* Whether the build outlived the error, so that what a job has said since counts for more. */
static bool was_survived(const struct error *error, const struct failure_notice *notice)
{
    bool run_again = error->role == ROLE_KILLED && error->group_ended; /* as tbuild does with a killed compiler */

    return error_is_stale(error, notice->target, notice->work) ||
           (run_again && notice->tool_kind != TOOL_WRAPPER && !tb_target_is_object(notice->target));
}

char *attribute(struct tb_diagnoser *diagnoser, const struct failure_notice *notice)
{
    struct errors *errors = &diagnoser->errors;
    bool probe = tb_target_is_probe(notice->target);

    if (probe)
        errors_clear(errors, notice->line);
    struct error *candidate = choose_error(diagnoser, notice), *last_output = NULL;
    if (!probe && (!candidate || was_survived(candidate, notice)))
        last_output = error_from_last_output(diagnoser, notice, candidate ? candidate->line : 0);
    char *cause = candidate && !last_output ? tb_strdup(candidate->text) : NULL;

    diagnoser->notice_line = notice->line;
    diagnoser->configuring = false;
    if (failed_tools_add(&diagnoser->tools, notice, last_output ? last_output : candidate)) {
        errors_remove(errors, last_output ? NULL : candidate);
        errors_settle(errors, notice->line);
        return cause;
    }
    /* A make that only passes a failure on leaves another job's errors to that job's own verdict. */
    if (notice->tool_kind != TOOL_MAKE)
        errors_settle(errors, notice->line);
    error_free(last_output);
    free(cause);
    return NULL;
}

/* Takes the CMake errors after the first clue, but for one that only reports what that clue says. */
static size_t take_later_errors(struct errors *errors, const struct error *first, struct error **later)
{
    bool follows_from_first = first->origin != ORIGIN_CMAKE;
    size_t count = 0;

    for (size_t i = 0; i < errors->count; i++) {
        if (errors->items[i]->origin != ORIGIN_CMAKE || errors->items[i]->line <= first->line)
            continue;
        if (!follows_from_first)
            later[count++] = errors->items[i];
        follows_from_first = false;
    }
    for (size_t i = 0; i < count; i++)
        errors_remove(errors, later[i]);
    return count;
}

/* CMake goes on after most errors, so each of them is a failure of its own. */
void attribute_to_cmake(struct tb_diagnoser *diagnoser)
{
    struct failure_notice notice = notice_new(diagnoser, TOOL_CMAKE);
    struct error *first = choose_error(diagnoser, &notice), *later[ERRORS_MAX];
    size_t count = first ? take_later_errors(&diagnoser->errors, first, later) : 0;

    free(attribute(diagnoser, &notice));
    for (size_t i = 0; i < count; i++)
        if (!failed_tools_add(&diagnoser->tools, &notice, later[i]))
            error_free(later[i]);
    tool_exits(failed_tools_find(&diagnoser->tools, TOOL_CMAKE, 0, 0), diagnoser->work);
}

void attribute_to_wrapper(struct tb_diagnoser *diagnoser, enum role role)
{
    struct failure_notice notice = notice_new(diagnoser, TOOL_WRAPPER);

    notice.role = role;
    free(attribute(diagnoser, &notice));
}

/* Whether a log with no verdict at its end ends in this error, as a short paste does. */
static bool ends_in(const struct tb_diagnoser *diagnoser, const struct error *error)
{
    uint64_t lines = latest_line(diagnoser) - error->last_line, work = diagnoser->work - error->work;
    bool make_is_midway =
        diagnoser->progress.total == 0 && diagnoser->progress.percent >= 0 && diagnoser->progress.percent < 100;

    if (diagnoser->progress.total > 0 && diagnoser->progress.percent == 100 && error->role == ROLE_COMPILER)
        return false; /* ninja has finished, and would have said FAILED: */
    if (error->role == ROLE_COMPILER)
        return work <= (make_is_midway ? STEPS_AT_END * WORK_STEP : 0);
    if (error->role == ROLE_HINT)
        return work == 0 && lines == 0;
    return work == 0 && lines <= (error->role == ROLE_LIKELY ? LIKELY_LINES_AT_END : ERROR_LINES_AT_END);
}

void attribute_to_exit(struct tb_diagnoser *diagnoser, const struct tb_diagnose_context *context)
{
    ninja_end_job(diagnoser);
    if (diagnoser->configuring)
        attribute_to_cmake(diagnoser);

    struct failure_notice notice = notice_new(diagnoser, TOOL_WRAPPER);
    const struct error *error = errors_choose(&diagnoser->errors, "");
    /* uv and pip say that a build has failed, and then show its output. */
    bool announced = error_rank(error) >= ROLE_LIKELY && failed_tools_lack_cause(&diagnoser->tools, diagnoser->work);

    notice.status = context->exit_status;
    if (diagnoser->signalled && error_rank(error) >= ROLE_ERROR)
        diagnoser->notice_line = notice.line; /* tbuild stopped at this error, whatever was said after it */
    if (context->result == TB_BUILD_FAILED || announced || (error && ends_in(diagnoser, error)))
        free(attribute(diagnoser, &notice));
}
