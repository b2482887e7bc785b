/* Messages of several lines. Whatever they quote, such as a probe's FAILED:, is no event of this build. */
#include "state.h"

#include <string.h>

static enum role latest_role(const struct tb_diagnoser *diagnoser)
{
    return history_at(&diagnoser->history, 0)->role;
}

/* The message's clue is a suspect only as long as nothing has displaced it. */
static struct error *own_error(const struct tb_diagnoser *diagnoser)
{
    return diagnoser->message.error == errors_latest(&diagnoser->errors) ? diagnoser->message.error : NULL;
}

static void forget_own_error(struct tb_diagnoser *diagnoser, struct tb_buf *its_message)
{
    struct error *error = own_error(diagnoser);

    if (error) {
        tb_buf_puts(its_message, error->message.data);
        errors_remove(&diagnoser->errors, error);
        error_free(error);
    }
    diagnoser->message.error = NULL;
}

/* Makes the latest line the message's clue. What the clue before it said still helps to choose a rule. */
static void replace_own_error(struct tb_diagnoser *diagnoser, const struct tb_line *line, enum role role,
                              enum origin origin)
{
    struct tb_buf earlier = {0};

    forget_own_error(diagnoser, &earlier);
    struct error *error = diagnoser->message.error = record_error(diagnoser, line, role, origin);
    if (error)
        tb_buf_puts(&error->preamble, tb_buf_text(&earlier));
    tb_buf_done(&earlier);
}

/* "Failed to run X" adds nothing to what X has just said. */
static void credit_tool_before(struct tb_diagnoser *diagnoser, const struct tb_line *line)
{
    struct error *before = errors_latest(&diagnoser->errors);

    if (before && before->role == ROLE_LIKELY && before->work == diagnoser->work && strcasestr(line->key, "fail"))
        before->role = ROLE_ERROR;
}

/* The first line of CMake's own words, or an error that it quotes from a compiler. */
static void read_cmake_error(struct tb_diagnoser *diagnoser, const struct tb_line *line, bool first)
{
    enum role role = latest_role(diagnoser);
    struct error *error = own_error(diagnoser);

    if (first && role_is_fallout(role)) {
        diagnoser->message.kind = MESSAGE_CMAKE_WARNING; /* "Error generating file" has nothing more to say */
        follow_role(diagnoser, line, ROLE_TRAILER);
    } else if (first) {
        credit_tool_before(diagnoser, line);
        replace_own_error(diagnoser, line, ROLE_ERROR, ORIGIN_CMAKE);
        diagnoser->configuring = true;
        emit_event(diagnoser, TB_LOG_ERROR, line->text, NULL, NULL);
    } else if (error && error->role == ROLE_ERROR && (role == ROLE_COMPILER || role_rank(role) == ROLE_ROOT)) {
        replace_own_error(diagnoser, line, role, ORIGIN_CMAKE);
    } else if (error && error->preamble.length == 0 && line->indent > error->indent && role_rank(role) != ROLE_NONE) {
        replace_own_error(diagnoser, line, ROLE_ERROR, ORIGIN_CMAKE);
    } else if (error) {
        error_add_message(error, line->key);
    }
}

void message_begin(struct tb_diagnoser *diagnoser, const struct tb_line *line)
{
    struct message *message = &diagnoser->message;

    if (line->kind == TB_LINE_CHAINED) {
        message->chained = true;
        return;
    }
    bool chained = line->kind == TB_LINE_TRACEBACK && message->chained;
    *message =
        (struct message){.extent.indent = line->indent, .chained = chained, .error = chained ? message->error : NULL};
    message->kind = line->kind == TB_LINE_TRACEBACK     ? MESSAGE_TRACEBACK
                    : line->kind == TB_LINE_CMAKE_ERROR ? MESSAGE_CMAKE_ERROR
                                                        : MESSAGE_CMAKE_WARNING;
    /* "CMake Error: text" has no indented part. */
    if (line->kind == TB_LINE_CMAKE_ERROR && (tb_after(line->key, "CMake Error: ") || strstr(line->key, "): "))) {
        message->extent.lines = 1;
        read_cmake_error(diagnoser, line, true);
    }
}

static void read_exception(struct tb_diagnoser *diagnoser, const struct tb_line *line)
{
    struct message *message = &diagnoser->message;
    enum role role = latest_role(diagnoser);
    bool follows_fallout = message->chained && !own_error(diagnoser);

    message->kind = MESSAGE_NONE;
    message->chained = false;
    if (role != ROLE_NONE && role_rank(role) == ROLE_NONE) {
        follow_role(diagnoser, line, role);
        return;
    }
    /* An exception that says "failed", or that a failed command led to, is likely a wrapper's. */
    role = role == ROLE_LIKELY || (follows_fallout && role < ROLE_ERROR) ? ROLE_LIKELY : TB_MAX(role, ROLE_ERROR);
    if (role < error_rank(own_error(diagnoser)))
        return;
    if (!diagnoser->configuring)
        errors_end_group(&diagnoser->errors, false);
    replace_own_error(diagnoser, line, role, ORIGIN_EXCEPTION);
}

static bool continue_traceback(struct tb_diagnoser *diagnoser, const struct tb_line *line)
{
    struct message *message = &diagnoser->message;
    enum tb_traceback_line part = tb_traceback_add(&message->extent, line);

    if (part == TB_TRACEBACK_EXCEPTION)
        read_exception(diagnoser, line);
    if (part == TB_TRACEBACK_CUT)
        message->kind = MESSAGE_NONE;
    return part == TB_TRACEBACK_FRAME || part == TB_TRACEBACK_EXCEPTION ||
           (!message->extent.indented && line->kind == TB_LINE_TEXT && latest_role(diagnoser) < ROLE_ERROR);
}

static bool continue_cmake_message(struct tb_diagnoser *diagnoser, const struct tb_line *line)
{
    struct message *message = &diagnoser->message;
    bool is_error = message->kind == MESSAGE_CMAKE_ERROR;

    if (!tb_cmake_message_add(&message->extent, is_error, line) ||
        (!is_error && !message->extent.indented && line->kind == TB_LINE_TEXT &&
         latest_role(diagnoser) == ROLE_COMPILER)) {
        message->kind = MESSAGE_NONE;
        return false;
    }
    if (is_error && line->kind != TB_LINE_BLANK && !message->extent.in_call_stack)
        read_cmake_error(diagnoser, line, message->extent.lines == 1);
    return true;
}

bool message_is_warning(const struct message *message, const struct tb_line *line)
{
    return message->kind == MESSAGE_CMAKE_WARNING && line->indent > message->extent.indent;
}

bool message_continue(struct tb_diagnoser *diagnoser, const struct tb_line *line)
{
    if (diagnoser->message.kind == MESSAGE_TRACEBACK)
        return continue_traceback(diagnoser, line);
    return diagnoser->message.kind != MESSAGE_NONE && continue_cmake_message(diagnoser, line);
}
