/* What make's messages mean for the build. */
#include "state.h"

#include <stdlib.h>

enum { DEEPEST_LEVEL = 1000 }; /* deeper than any, so that every make may pass its failure on */

/* How the verdict's own line says that the job died, or ROLE_NONE. */
static enum role death_of(const struct tb_diagnoser *diagnoser, const struct tb_line *line)
{
    enum role role = history_at(&diagnoser->history, 0)->role;

    if (role == ROLE_KILLED || role == ROLE_STOPPED)
        return role;
    return line->status == TB_STATUS_SIGNAL ? ROLE_LIKELY : ROLE_NONE; /* its name may be in any language */
}

/* The line is a clue itself when it holds make's own error, or the only word of a job's death. */
static void record_own_line(struct tb_diagnoser *diagnoser, const struct tb_line *line, enum role role)
{
    const struct error *said = errors_latest(&diagnoser->errors);

    if (role == ROLE_NONE || (role != ROLE_ERROR && said && said->role == role))
        return;
    errors_end_group(&diagnoser->errors, false);
    record_error(diagnoser, line, role, ORIGIN_LINE);
}

/* Whether this failure cannot be that of the make that last failed at its level, as in "make a || make b". */
static bool is_another_make(const struct tb_diagnoser *diagnoser, const struct tool_failures *last,
                            const struct tb_line *line)
{
    /* Only of live output is it known which words are those of the dying. */
    bool live = diagnoser->signalled && !diagnoser->job.line;

    if (!last || last->generated || line->status == MAKE_FAILURE_STATUS)
        return false;
    return history_started(&diagnoser->history, line->target, last->line) ||
           (last->jobs_ended && history_went_on(&diagnoser->history, last->line, live));
}

static void job_failed(struct tb_diagnoser *diagnoser, const struct tb_line *line, struct tool_failures *last)
{
    struct failure_notice notice = notice_new(diagnoser, TOOL_MAKE);
    enum role death = death_of(diagnoser, line);
    char *cause = NULL;

    notice.target = line->target;
    notice.level = line->level == TB_LEVEL_UNKNOWN ? DEEPEST_LEVEL : line->level;
    notice.status = line->status;
    notice.generated = line->generated;
    if (death != ROLE_NONE && death_is_expected(diagnoser, death)) {
        diagnoser->notice_line = line->number;
        if (last) {
            last->jobs_ended = true;
            last->line = line->number;
        }
    } else {
        record_own_line(diagnoser, line, line->kind == TB_LINE_MAKE_STOP ? ROLE_ERROR : death);
        notice.restarted = is_another_make(diagnoser, last, line);
        cause = attribute(diagnoser, &notice);
    }
    emit_event(diagnoser, TB_LOG_MAKE_FAILED, line->text, line->target, cause);
    free(cause);
}

/* What was ignored is the recipe's own error if it had one, and otherwise that of the sub-make that it ran. */
static void job_ignored(struct tb_diagnoser *diagnoser, const struct tb_line *line)
{
    struct error *tolerated = errors_choose(&diagnoser->errors, line->target);

    if (!tolerated)
        failed_tools_ignore(&diagnoser->tools, line->level, diagnoser->work);
    errors_remove(&diagnoser->errors, tolerated);
    error_free(tolerated);
    errors_settle(&diagnoser->errors, line->number);
}

void follow_make(struct tb_diagnoser *diagnoser, const struct tb_line *line)
{
    struct tool_failures *last = failed_tools_find(&diagnoser->tools, TOOL_MAKE, line->level, diagnoser->job.line);

    if (line->kind == TB_LINE_MAKE_FAILED || line->kind == TB_LINE_MAKE_STOP)
        job_failed(diagnoser, line, last);
    else if (line->kind == TB_LINE_MAKE_IGNORED)
        job_ignored(diagnoser, line);
    else if (last && line->kind == TB_LINE_MAKE_WAITING)
        tool_waits(last);
    else if (last && line->kind == TB_LINE_MAKE_GAVE_UP)
        tool_exits(failed_tools_gather(&diagnoser->tools, last, diagnoser->job.line), diagnoser->work);
    else if (last && line->kind == TB_LINE_MAKE_LEAVING && last->waiting && !last->generated)
        tool_exits(last, diagnoser->work);

    if (line->kind == TB_LINE_MAKE_WAITING)
        emit_event(diagnoser, TB_LOG_MAKE_WAITING, line->text, NULL, NULL);
}
