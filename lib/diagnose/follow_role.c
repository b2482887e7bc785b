/* What the role that the rules give a line means for the build. */
#include "state.h"

void follow_role(struct tb_diagnoser *diagnoser, const struct tb_line *line, struct tb_role role)
{
    bool compiler_failed = role.control == TB_CONTROL_COMPILER_FAILED;
    const struct past_line *before = history_at(&diagnoser->history, 1);

    if (compiler_failed && before && before->role.excused && !errors_latest(&diagnoser->errors))
        return; /* it only sums up errors that are known to be harmless */
    if (role.severity != TB_SEVERITY_NONE)
        record_error(diagnoser, line, role, FORM_LINE);

    if (role.origin == TB_FROM_COMPILER) {
        emit_event(diagnoser, TB_LOG_ERROR, line, NULL);
    } else if (role.control == TB_CONTROL_SUCCESS && !diagnoser->job.line) {
        diagnoser->work += WORK_SUCCESS;
        diagnoser->built_line = line->number;
        errors_next_group(&diagnoser->errors);
    } else if (compiler_failed && errors_latest(&diagnoser->errors)) {
        errors_finish_group(&diagnoser->errors);
    } else if (role.control >= TB_CONTROL_FAILED && !diagnoser->configuring) {
        attribute_to_wrapper(diagnoser, compiler_failed ? TB_CONTROL_FAILED : role.control);
    }
}
