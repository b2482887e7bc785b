/* What every kind of line may do to a diagnosis: tell the caller, and record an error. */
#include "state.h"

enum { SUMMARY_LINES = 100 }; /* from an error to a summary of it, with a long traceback between them */

const struct past_line *latest_line(const struct tb_diagnoser *diagnoser)
{
    return history_at(&diagnoser->history, 0);
}

void emit_event(struct tb_diagnoser *diagnoser, enum tb_log_event_kind kind, const struct tb_line *line,
                const char *cause)
{
    const char *target = kind != TB_LOG_ERROR && *line->target ? line->target : NULL;

    if (diagnoser->on_event)
        diagnoser->on_event(diagnoser->data, &(struct tb_log_event){kind, line->number, line->text, target, cause});
}

bool death_is_expected(const struct tb_diagnoser *diagnoser, enum tb_origin signal)
{
    /* tbuild can learn of a failure before make prints it, so the first death may be the failure itself. */
    bool failure_known = !failed_tools_recovered(&diagnoser->tools, diagnoser->work) ||
                         severity_of(errors_latest(&diagnoser->errors)) == TB_SEVERITY_ERROR;

    return (diagnoser->signalling && (signal == TB_FROM_SIGTERM || failure_known)) ||
           failed_tools_are_ending_jobs(&diagnoser->tools, signal, diagnoser->work);
}

/* An error is kept even when its job has no room for it, if no other speaks for the log. */
static void remember_error(struct tb_diagnoser *diagnoser, struct error *error, const struct tb_line *line,
                           struct tb_role role)
{
    if (role.severity < TB_SEVERITY_LIKELY || (!error && diagnoser->seen.count > 0))
        return;
    error = error ? error_keep(error) : error_new(&diagnoser->history, latest_line(diagnoser), line->text, role);
    seen_errors_add(&diagnoser->seen, error);
    error_free(error);
}

static void link_to_last(struct tb_diagnoser *diagnoser, struct error *error)
{
    struct error *last = diagnoser->last_error;

    if (last && last->line > diagnoser->notice_line && error->line - last->line <= SUMMARY_LINES &&
        error->work - last->work < WORK_STEP)
        error_follow(error, last);
    diagnoser->last_error = error_keep(error);
    error_free(last);
}

struct error *record_error(struct tb_diagnoser *diagnoser, const struct tb_line *line, struct tb_role role,
                           enum error_form form)
{
    const struct error *latest = errors_latest(&diagnoser->errors);

    if (tb_role_is_death(role) && death_is_expected(diagnoser, role.origin))
        return NULL;
    /* A compiler that speaks after a script has died, or after a compiler was killed, is another job. */
    if (role.origin == TB_FROM_COMPILER && latest &&
        (latest->form == FORM_EXCEPTION || latest->role.origin == TB_FROM_SIGKILL))
        errors_finish_group(&diagnoser->errors);

    struct error *error = errors_add(&diagnoser->errors, &diagnoser->history, line->text, role, form, diagnoser->work);
    remember_error(diagnoser, error, line, role);
    if (error)
        link_to_last(diagnoser, error);
    return error;
}
