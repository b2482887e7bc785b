/* What make's messages mean for the build. */
#include "state.h"

#include <string.h>

enum { DEEPEST_LEVEL = 1000 }; /* deeper than any, so that every make may pass its failure on */

/* The role of the notice itself, which is an error when it holds make's own message, or says how the job died. */
static struct tb_role role_of_notice(const struct tb_diagnoser *diagnoser, const struct tb_line *line)
{
    if (tb_role_is_death(latest_line(diagnoser)->role))
        return latest_line(diagnoser)->role;
    if (line->status == TB_STATUS_SIGNAL)
        return (struct tb_role){TB_SEVERITY_LIKELY}; /* the signal's name may be in any language */
    return (struct tb_role){line->kind == TB_LINE_MAKE_STOP ? TB_SEVERITY_ERROR : TB_SEVERITY_NONE};
}

static void record_notice_as_error(struct tb_diagnoser *diagnoser, const struct tb_line *line, struct tb_role role)
{
    const struct error *latest = errors_latest(&diagnoser->errors);
    bool said_already = latest && latest->role.severity == role.severity && latest->role.origin == role.origin;

    if (role.severity == TB_SEVERITY_NONE || (said_already && line->kind != TB_LINE_MAKE_STOP))
        return;
    errors_next_group(&diagnoser->errors);
    record_error(diagnoser, line, role, FORM_LINE);
}

/* Whether this failure cannot be that of the make that last failed at its level, as in "make a || make b". */
static bool is_another_make(const struct tb_diagnoser *diagnoser, const struct tool_failures *last,
                            const struct tb_line *line)
{
    /* Only of live output is it known which words are those of jobs that are being ended. */
    bool live = diagnoser->signalled && !diagnoser->job.line;

    if (!last || last->generated || line->status == MAKE_FAILURE_STATUS)
        return false;
    return history_started(&diagnoser->history, line->target, last->line) ||
           (last->jobs_ended && history_went_on(&diagnoser->history, last->line, live));
}

static void job_failed(struct tb_diagnoser *diagnoser, const struct tb_line *line, struct tool_failures *last)
{
    struct failure_notice notice = notice_new(diagnoser, TOOL_MAKE);
    struct tb_role role = role_of_notice(diagnoser, line);
    bool died = line->kind == TB_LINE_MAKE_FAILED && role.severity != TB_SEVERITY_NONE;
    TB_CLEANUP(tb_buf_done) struct tb_buf cause = {0};

    notice.target = line->target;
    notice.level = line->level == TB_LEVEL_UNKNOWN ? DEEPEST_LEVEL : line->level;
    notice.status = line->status;
    notice.generated = line->generated;
    if (died && death_is_expected(diagnoser, role.origin)) {
        diagnoser->notice_line = line->number;
        if (last) {
            last->jobs_ended = true;
            last->line = line->number;
        }
    } else {
        record_notice_as_error(diagnoser, line, role);
        notice.restarted = is_another_make(diagnoser, last, line);
        attribute(diagnoser, &notice, &cause);
    }
    emit_event(diagnoser, TB_LOG_MAKE_FAILED, line, cause.data);
}

/* What was ignored is the recipe's own error if it had one, and otherwise that of the sub-make that it ran. */
static void job_ignored(struct tb_diagnoser *diagnoser, const struct tb_line *line)
{
    struct error *tolerated = errors_choose(&diagnoser->errors, line->target);

    if (!tolerated)
        failed_tools_ignore(&diagnoser->tools, line->level, diagnoser->work);
    errors_forget(&diagnoser->errors, tolerated);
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

    if (line->kind == TB_LINE_MAKE_LEAVING && strchr(line->key, '\''))
        seen_errors_set_folder(&diagnoser->seen, strchr(line->key, '\'') + 1);
    if (line->kind == TB_LINE_MAKE_WAITING)
        emit_event(diagnoser, TB_LOG_MAKE_WAITING, line, NULL);
}
