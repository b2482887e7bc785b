/* Where a message of CMake's ends. */
#include "tbuild/log.h"

/* Whether a probe's build could have printed the line. */
static bool may_be_quoted(enum tb_line_kind kind)
{
    return kind != TB_LINE_STATUS && kind != TB_LINE_CMAKE_ERROR && kind != TB_LINE_CMAKE_WARNING &&
           kind != TB_LINE_CMAKE_GAVE_UP && kind != TB_LINE_TRACEBACK && kind != TB_LINE_CHAINED;
}

bool tb_cmake_message_add(struct tb_message *message, bool is_error, const struct tb_line *line)
{
    bool deeper = line->indent > message->indent, call_stack = tb_after(line->key, "Call Stack (") != NULL;

    if (line->kind == TB_LINE_BLANK)
        return message->lines == 0 || ((message->indented || is_error) && !message->in_call_stack);
    if (message->lines++ == 0)
        message->indented = deeper;
    message->in_call_stack |= call_stack;
    message->quotes_probe |= is_error && tb_target_is_probe(line->key);
    if (message->indented)
        return deeper || call_stack;
    return deeper || line->kind == TB_LINE_TEXT || (message->quotes_probe && may_be_quoted(line->kind));
}
