/* The lines of a Python traceback. */
#include "tbuild/log.h"

#include <ctype.h>

enum { TRACEBACK_LINES_MAX = 400 };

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

enum tb_traceback_line tb_traceback_add(struct tb_message *message, const struct tb_line *line)
{
    bool deeper = line->indent > message->indent;

    if (line->kind == TB_LINE_BLANK)
        return TB_TRACEBACK_FRAME;
    if (message->lines++ == 0)
        message->indented = deeper;
    if (message->indented && deeper && !tb_after(line->key, "make"))
        return TB_TRACEBACK_FRAME;
    if (line->kind == TB_LINE_TEXT && names_an_exception(line->key, !message->indented))
        return TB_TRACEBACK_EXCEPTION;
    if (message->lines > TRACEBACK_LINES_MAX || (line->kind != TB_LINE_TEXT && line->kind != TB_LINE_STEP))
        return TB_TRACEBACK_CUT;
    return TB_TRACEBACK_OTHER;
}
