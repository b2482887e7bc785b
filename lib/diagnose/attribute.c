/* When a tool says that a job has failed, finds that job's clue and hands both to the cascade. */
#include "source_location.h"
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
    const struct past_line *latest = recent_at(&diagnoser->recent, 0);

    return latest ? latest->number : 0;
}

struct verdict verdict_new(const struct tb_diagnoser *diagnoser, enum tool tool)
{
    return (struct verdict){
        .tool = tool,
        .role = tool == TOOL_WRAPPER ? ROLE_FALLOUT : ROLE_NONE,
        .target = "",
        .line = latest_line(diagnoser),
        .work = diagnoser->work,
        .job_line = diagnoser->job.line,
        .progress = diagnoser->progress,
    };
}

static bool is_out_of_reach(const struct clue *clue, const struct verdict *verdict)
{
    uint64_t steps = (verdict->work - clue->work) / WORK_STEP;

    if (clue->role == ROLE_HINT)
        return steps > 0 || verdict->line - clue->line > HINT_LINES;
    return clue->role == ROLE_LIKELY && steps > LIKELY_STEPS;
}

/* A silent recipe may compile a probe, shrug, and go on to the file that fails it. One command for both is echoed. */
static bool may_be_a_probe(const struct tb_diagnoser *diagnoser, const struct clue *clue, const struct verdict *verdict)
{
    bool handwritten = verdict->tool == TOOL_MAKE && !verdict->generated && !target_is_object(verdict->target);

    return handwritten && clue->unit && !target_is_made_from(verdict->target, clue->unit) &&
           !recent_started(&diagnoser->recent, tb_basename(clue->unit), 0);
}

static struct clue *choose_suspect(const struct tb_diagnoser *diagnoser, const struct verdict *verdict)
{
    struct clue *clue = suspects_choose(&diagnoser->suspects, verdict->target);
    struct clue *latest = suspects_latest(&diagnoser->suspects);

    if (!clue || is_out_of_reach(clue, verdict))
        return NULL;
    return latest && latest->unit && may_be_a_probe(diagnoser, clue, verdict) ? latest : clue;
}

/* Whether the job is known to have run just above its verdict, so that what stands there is that job's output. */
static bool follows_its_job(const struct verdict *verdict)
{
    if (verdict->tool == TOOL_MAKE)
        return !target_is_object(verdict->target) &&
               (verdict->status != MAKE_FAILURE_STATUS || !target_gathers_others(verdict->target));
    return verdict->tool == TOOL_NINJA || verdict->role == ROLE_VERDICT;
}

static struct clue *last_words(const struct tb_diagnoser *diagnoser, const struct verdict *verdict, uint64_t after)
{
    const struct past_line *past =
        recent_last_words(&diagnoser->recent, diagnoser->matcher, TB_MAX(after, diagnoser->verdict_line));
    struct clue *clue = past ? clue_new(&diagnoser->recent, past, past->text, ROLE_SPEECH) : NULL;

    if (clue)
        clue->doubtful = past->dying || (!place_starts(past->text) && !follows_its_job(verdict));
    return clue;
}

/* Whether the build outlived the error, so that what a job has said since counts for more. */
static bool was_survived(const struct clue *clue, const struct verdict *verdict)
{
    bool run_again = clue->role == ROLE_KILLED && clue->burst_ended; /* as tbuild does with a killed compiler */

    return clue_is_stale(clue, verdict->target, verdict->work) ||
           (run_again && verdict->tool != TOOL_WRAPPER && !target_is_object(verdict->target));
}

char *verdict_give(struct tb_diagnoser *diagnoser, const struct verdict *verdict)
{
    struct suspects *suspects = &diagnoser->suspects;
    bool probe = target_is_probe(verdict->target);

    if (probe)
        suspects_clear(suspects, verdict->line);
    struct clue *suspect = choose_suspect(diagnoser, verdict), *speech = NULL;
    if (!probe && (!suspect || was_survived(suspect, verdict)))
        speech = last_words(diagnoser, verdict, suspect ? suspect->line : 0);
    char *cause = suspect && !speech ? tb_strdup(suspect->text) : NULL;

    diagnoser->verdict_line = verdict->line;
    diagnoser->configuring = false;
    if (cascade_add(&diagnoser->cascade, verdict, speech ? speech : suspect)) {
        suspects_remove(suspects, speech ? NULL : suspect);
        suspects_settle(suspects, verdict->line);
        return cause;
    }
    /* A make that only passes a failure on leaves another job's errors to that job's own verdict. */
    if (verdict->tool != TOOL_MAKE)
        suspects_settle(suspects, verdict->line);
    clue_free(speech);
    free(cause);
    return NULL;
}

/* Takes the CMake errors after the first clue, but for one that only reports what that clue says. */
static size_t take_later_errors(struct suspects *suspects, const struct clue *first, struct clue **later)
{
    bool follows_from_first = first->origin != ORIGIN_CMAKE;
    size_t count = 0;

    for (size_t i = 0; i < suspects->count; i++) {
        if (suspects->clues[i]->origin != ORIGIN_CMAKE || suspects->clues[i]->line <= first->line)
            continue;
        if (!follows_from_first)
            later[count++] = suspects->clues[i];
        follows_from_first = false;
    }
    for (size_t i = 0; i < count; i++)
        suspects_remove(suspects, later[i]);
    return count;
}

/* CMake goes on after most errors, so each of them is a failure of its own. */
void verdict_of_cmake(struct tb_diagnoser *diagnoser)
{
    struct verdict verdict = verdict_new(diagnoser, TOOL_CMAKE);
    struct clue *first = choose_suspect(diagnoser, &verdict), *later[SUSPECTS_MAX];
    size_t count = first ? take_later_errors(&diagnoser->suspects, first, later) : 0;

    free(verdict_give(diagnoser, &verdict));
    for (size_t i = 0; i < count; i++)
        if (!cascade_add(&diagnoser->cascade, &verdict, later[i]))
            clue_free(later[i]);
    reporter_exits(cascade_find(&diagnoser->cascade, TOOL_CMAKE, 0, 0), diagnoser->work);
}

void verdict_of_wrapper(struct tb_diagnoser *diagnoser, enum role role)
{
    struct verdict verdict = verdict_new(diagnoser, TOOL_WRAPPER);

    verdict.role = role;
    free(verdict_give(diagnoser, &verdict));
}

/* Whether a log with no verdict at its end ends in this error, as a short paste does. */
static bool ends_in(const struct tb_diagnoser *diagnoser, const struct clue *clue)
{
    uint64_t lines = latest_line(diagnoser) - clue->last_line, work = diagnoser->work - clue->work;
    bool make_is_midway =
        diagnoser->progress.total == 0 && diagnoser->progress.percent >= 0 && diagnoser->progress.percent < 100;

    if (diagnoser->progress.total > 0 && diagnoser->progress.percent == 100 && clue->role == ROLE_COMPILER)
        return false; /* ninja has finished, and would have said FAILED: */
    if (clue->role == ROLE_COMPILER)
        return work <= (make_is_midway ? STEPS_AT_END * WORK_STEP : 0);
    if (clue->role == ROLE_HINT)
        return work == 0 && lines == 0;
    return work == 0 && lines <= (clue->role == ROLE_LIKELY ? LIKELY_LINES_AT_END : ERROR_LINES_AT_END);
}

void verdict_of_exit(struct tb_diagnoser *diagnoser, const struct tb_diagnose_context *context)
{
    ninja_end_job(diagnoser);
    if (diagnoser->configuring)
        verdict_of_cmake(diagnoser);

    struct verdict verdict = verdict_new(diagnoser, TOOL_WRAPPER);
    const struct clue *clue = suspects_choose(&diagnoser->suspects, "");
    /* uv and pip say that a build has failed, and then show its output. */
    bool announced = clue_rank(clue) >= ROLE_LIKELY && cascade_lacks_cause(&diagnoser->cascade, diagnoser->work);

    verdict.status = context->exit_status;
    if (diagnoser->signalled && clue_rank(clue) >= ROLE_ERROR)
        diagnoser->verdict_line = verdict.line; /* tbuild stopped at this error, whatever was said after it */
    if (context->result == TB_BUILD_FAILED || announced || (clue && ends_in(diagnoser, clue)))
        free(verdict_give(diagnoser, &verdict));
}
