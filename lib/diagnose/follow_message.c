/* Messages of several lines. Whatever they quote, such as a probe's FAILED:, is no event of this build. */
#include "source_location.h"
#include "state.h"

#include <ctype.h>
#include <string.h>

enum { FLAT_TRACEBACK_LINES_MAX = 400 };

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
static void replace_own_error(struct tb_diagnoser *diagnoser, const struct line *line, enum role role,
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
static void credit_tool_before(struct tb_diagnoser *diagnoser, const struct line *line)
{
    struct error *before = errors_latest(&diagnoser->errors);

    if (before && before->role == ROLE_LIKELY && before->work == diagnoser->work && strcasestr(line->key, "fail"))
        before->role = ROLE_ERROR;
}

/* The first line of CMake's own words, or an error that it quotes from a compiler. */
static void read_cmake_error(struct tb_diagnoser *diagnoser, const struct line *line, bool first)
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

void message_begin(struct tb_diagnoser *diagnoser, const struct line *line, enum line_kind shape)
{
    struct message *message = &diagnoser->message;

    if (shape == LINE_IS_CHAINED) {
        message->chained = true;
        return;
    }
    bool chained = shape == LINE_IS_TRACEBACK && message->chained;
    *message = (struct message){.indent = line->indent, .chained = chained, .error = chained ? message->error : NULL};
    message->kind = shape == LINE_IS_TRACEBACK     ? MESSAGE_TRACEBACK
                    : shape == LINE_IS_CMAKE_ERROR ? MESSAGE_CMAKE_ERROR
                                                   : MESSAGE_CMAKE_WARNING;
    /* "CMake Error: text" has no indented part. */
    if (shape == LINE_IS_CMAKE_ERROR && (tb_after(line->key, "CMake Error: ") || strstr(line->key, "): "))) {
        message->lines = 1;
        read_cmake_error(diagnoser, line, true);
    }
}

static bool is_inside_cmake_message(struct message *message, const struct line *line, enum line_kind shape)
{
    bool error = message->kind == MESSAGE_CMAKE_ERROR;

    if (shape == LINE_IS_BLANK)
        return message->lines == 0 || ((message->indented || error) && !message->calls);
    if (message->lines == 0)
        message->indented = line->indent > message->indent;
    message->calls |= tb_after(line->key, "Call Stack (") != NULL;
    message->probing |= error && target_is_probe(line->key);
    if (message->indented)
        return line->indent > message->indent || tb_after(line->key, "Call Stack (");
    return shape == LINE_IS_TEXT || line->indent > message->indent ||
           (message->probing && shape != LINE_IS_STATUS && shape < LINE_IS_CMAKE_ERROR);
}

/* "ValueError: text", "pkg.errors.Bad" */
static bool names_an_exception(const char *key, bool indentation_lost)
{
    size_t length = 0, last_name = 0;

    for (; isalnum((unsigned char)key[length]) || key[length] == '_' || key[length] == '.'; length++)
        if (key[length] == '.')
            last_name = length + 1;
    if (length == 0 || (key[length] != ':' && key[length] != '\0'))
        return false;
    return !indentation_lost || isupper((unsigned char)key[last_name]) || (last_name > 0 && key[length] == ':');
}

static void read_exception(struct tb_diagnoser *diagnoser, const struct line *line)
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

static bool continue_traceback(struct tb_diagnoser *diagnoser, const struct line *line, enum line_kind shape)
{
    struct message *message = &diagnoser->message;

    if (shape == LINE_IS_BLANK)
        return true;
    if (message->lines++ == 0)
        message->indented = line->indent > message->indent;
    if (message->indented && line->indent > message->indent && !tb_after(line->key, "make"))
        return true;
    if (names_an_exception(line->key, !message->indented)) {
        read_exception(diagnoser, line);
        return true;
    }
    /* Another job's line may come in the middle. */
    if (message->lines > FLAT_TRACEBACK_LINES_MAX || (shape != LINE_IS_TEXT && shape != LINE_IS_STEP))
        message->kind = MESSAGE_NONE;
    return !message->indented && shape == LINE_IS_TEXT && latest_role(diagnoser) < ROLE_ERROR;
}

bool message_is_warning(const struct message *message, const struct line *line)
{
    return message->kind == MESSAGE_CMAKE_WARNING && line->indent > message->indent;
}

bool message_continue(struct tb_diagnoser *diagnoser, const struct line *line, enum line_kind shape)
{
    struct message *message = &diagnoser->message;

    if (message->kind == MESSAGE_NONE)
        return false;
    if (message->kind == MESSAGE_TRACEBACK)
        return continue_traceback(diagnoser, line, shape);
    if (!is_inside_cmake_message(message, line, shape) ||
        (!message->indented && message->kind == MESSAGE_CMAKE_WARNING && shape == LINE_IS_TEXT &&
         latest_role(diagnoser) == ROLE_COMPILER)) {
        message->kind = MESSAGE_NONE;
        return false;
    }
    if (shape == LINE_IS_BLANK)
        return true;
    if (message->kind == MESSAGE_CMAKE_ERROR && !message->calls)
        read_cmake_error(diagnoser, line, message->lines == 0);
    message->lines++;
    return true;
}
