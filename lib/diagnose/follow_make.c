/* What make's messages mean for the build. */
#include "state.h"

#include <stdlib.h>

enum { LEVEL_UNKNOWN = 1000 }; /* deeper than any, so that every make may pass its failure on */

/* How the verdict's own line says that the job died, or ROLE_NONE. */
static enum role death_of(const struct tb_diagnoser *diagnoser, const struct shape *shape)
{
    enum role role = recent_at(&diagnoser->recent, 0)->role;

    if (role == ROLE_KILLED || role == ROLE_STOPPED)
        return role;
    return shape->status == STATUS_SIGNAL ? ROLE_LIKELY : ROLE_NONE; /* its name may be in any language */
}

/* The line is a clue itself when it holds make's own error, or the only word of a job's death. */
static void suspect_own_line(struct tb_diagnoser *diagnoser, const struct line *line, enum role role)
{
    const struct clue *said = suspects_latest(&diagnoser->suspects);

    if (role == ROLE_NONE || (role != ROLE_ERROR && said && said->role == role))
        return;
    suspects_end_burst(&diagnoser->suspects, false);
    diagnoser_suspect(diagnoser, line, role, ORIGIN_LINE);
}

/* Whether this failure cannot be that of the make that last failed at its level, as in "make a || make b". */
static bool is_another_make(const struct tb_diagnoser *diagnoser, const struct reporter *last,
                            const struct shape *shape)
{
    /* Only of live output is it known which words are those of the dying. */
    bool live = diagnoser->signalled && !diagnoser->job.line;

    if (!last || last->generated || shape->status == MAKE_FAILURE_STATUS)
        return false;
    return recent_started(&diagnoser->recent, shape->target, last->line) ||
           (last->jobs_ended && recent_went_on(&diagnoser->recent, last->line, live));
}

static void job_failed(struct tb_diagnoser *diagnoser, const struct line *line, const struct shape *shape,
                       struct reporter *last)
{
    struct verdict verdict = verdict_new(diagnoser, TOOL_MAKE);
    enum role death = death_of(diagnoser, shape);
    char *cause = NULL;

    verdict.target = shape->target;
    verdict.level = shape->level < 0 ? LEVEL_UNKNOWN : shape->level;
    verdict.status = shape->status;
    verdict.generated = shape->generated;
    if (death != ROLE_NONE && diagnoser_expects_death(diagnoser, death)) {
        diagnoser->verdict_line = line->number;
        if (last) {
            last->jobs_ended = true;
            last->line = line->number;
        }
    } else {
        suspect_own_line(diagnoser, line, shape->kind == SHAPE_MAKE_STOP ? ROLE_ERROR : death);
        verdict.restarted = is_another_make(diagnoser, last, shape);
        cause = verdict_give(diagnoser, &verdict);
    }
    diagnoser_signal(diagnoser, TB_LOG_MAKE_FAILED, line->text, shape->target, cause);
    free(cause);
}

/* What was ignored is the recipe's own error if it had one, and otherwise that of the sub-make that it ran. */
static void job_ignored(struct tb_diagnoser *diagnoser, const struct line *line, const struct shape *shape)
{
    struct clue *tolerated = suspects_choose(&diagnoser->suspects, shape->target);

    if (!tolerated)
        cascade_ignore(&diagnoser->cascade, shape->level, diagnoser->work);
    suspects_remove(&diagnoser->suspects, tolerated);
    clue_free(tolerated);
    suspects_settle(&diagnoser->suspects, line->number);
}

void make_follow(struct tb_diagnoser *diagnoser, const struct line *line, const struct shape *shape)
{
    struct reporter *last = cascade_find(&diagnoser->cascade, TOOL_MAKE, shape->level, diagnoser->job.line);

    if (shape->kind == SHAPE_MAKE_FAILED || shape->kind == SHAPE_MAKE_STOP)
        job_failed(diagnoser, line, shape, last);
    else if (shape->kind == SHAPE_MAKE_IGNORED)
        job_ignored(diagnoser, line, shape);
    else if (last && shape->kind == SHAPE_MAKE_WAITING)
        reporter_waits(last);
    else if (last && shape->kind == SHAPE_MAKE_GAVE_UP)
        reporter_exits(cascade_gather(&diagnoser->cascade, last, diagnoser->job.line), diagnoser->work);
    else if (last && shape->kind == SHAPE_MAKE_LEAVING && last->waiting && !last->generated)
        reporter_exits(last, diagnoser->work);

    if (shape->kind == SHAPE_MAKE_WAITING)
        diagnoser_signal(diagnoser, TB_LOG_MAKE_WAITING, line->text, NULL, NULL);
}
