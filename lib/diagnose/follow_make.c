/* What make's messages mean for the build. */
#include "state.h"

#include <stdlib.h>

enum { LEVEL_UNKNOWN = 1000 }; /* deeper than any, so that every make may pass its failure on */

/* How the verdict's own line says that the job died, or ROLE_NONE. */
static enum role death_of(const struct tb_diagnoser *diagnoser, const struct shape *shape)
{
    enum role role = history_at(&diagnoser->history, 0)->role;

    if (role == ROLE_KILLED || role == ROLE_STOPPED)
        return role;
    return shape->status == STATUS_SIGNAL ? ROLE_LIKELY : ROLE_NONE; /* its name may be in any language */
}

/* The line is a clue itself when it holds make's own error, or the only word of a job's death. */
static void record_own_line(struct tb_diagnoser *diagnoser, const struct line *line, enum role role)
{
    const struct error *said = errors_latest(&diagnoser->errors);

    if (role == ROLE_NONE || (role != ROLE_ERROR && said && said->role == role))
        return;
    errors_end_group(&diagnoser->errors, false);
    record_error(diagnoser, line, role, ORIGIN_LINE);
}

/* Whether this failure cannot be that of the make that last failed at its level, as in "make a || make b". */
static bool is_another_make(const struct tb_diagnoser *diagnoser, const struct tool_failures *last,
                            const struct shape *shape)
{
    /* Only of live output is it known which words are those of the dying. */
    bool live = diagnoser->signalled && !diagnoser->job.line;

    if (!last || last->generated || shape->status == MAKE_FAILURE_STATUS)
        return false;
    return history_started(&diagnoser->history, shape->target, last->line) ||
           (last->jobs_ended && history_went_on(&diagnoser->history, last->line, live));
}

static void job_failed(struct tb_diagnoser *diagnoser, const struct line *line, const struct shape *shape,
                       struct tool_failures *last)
{
    struct failure_notice notice = notice_new(diagnoser, TOOL_MAKE);
    enum role death = death_of(diagnoser, shape);
    char *cause = NULL;

    notice.target = shape->target;
    notice.level = shape->level < 0 ? LEVEL_UNKNOWN : shape->level;
    notice.status = shape->status;
    notice.generated = shape->generated;
    if (death != ROLE_NONE && death_is_expected(diagnoser, death)) {
        diagnoser->notice_line = line->number;
        if (last) {
            last->jobs_ended = true;
            last->line = line->number;
        }
    } else {
        record_own_line(diagnoser, line, shape->kind == LINE_IS_MAKE_STOP ? ROLE_ERROR : death);
        notice.restarted = is_another_make(diagnoser, last, shape);
        cause = attribute(diagnoser, &notice);
    }
    emit_event(diagnoser, TB_LOG_MAKE_FAILED, line->text, shape->target, cause);
    free(cause);
}

/* What was ignored is the recipe's own error if it had one, and otherwise that of the sub-make that it ran. */
static void job_ignored(struct tb_diagnoser *diagnoser, const struct line *line, const struct shape *shape)
{
    struct error *tolerated = errors_choose(&diagnoser->errors, shape->target);

    if (!tolerated)
        failed_tools_ignore(&diagnoser->tools, shape->level, diagnoser->work);
    errors_remove(&diagnoser->errors, tolerated);
    error_free(tolerated);
    errors_settle(&diagnoser->errors, line->number);
}

void follow_make(struct tb_diagnoser *diagnoser, const struct line *line, const struct shape *shape)
{
    struct tool_failures *last = failed_tools_find(&diagnoser->tools, TOOL_MAKE, shape->level, diagnoser->job.line);

    if (shape->kind == LINE_IS_MAKE_FAILED || shape->kind == LINE_IS_MAKE_STOP)
        job_failed(diagnoser, line, shape, last);
    else if (shape->kind == LINE_IS_MAKE_IGNORED)
        job_ignored(diagnoser, line, shape);
    else if (last && shape->kind == LINE_IS_MAKE_WAITING)
        tool_waits(last);
    else if (last && shape->kind == LINE_IS_MAKE_GAVE_UP)
        tool_exits(failed_tools_gather(&diagnoser->tools, last, diagnoser->job.line), diagnoser->work);
    else if (last && shape->kind == LINE_IS_MAKE_LEAVING && last->waiting && !last->generated)
        tool_exits(last, diagnoser->work);

    if (shape->kind == LINE_IS_MAKE_WAITING)
        emit_event(diagnoser, TB_LOG_MAKE_WAITING, line->text, NULL, NULL);
}
