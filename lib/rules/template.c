/* Templates: text with placeholders for values. */
#include "syntax.h"

#include <string.h>

/* Reads what follows a '{'. Returns the closing brace, or NULL when this is no placeholder. */
static const char *read_placeholder(const char *text, char name[VALUE_NAME_SIZE], const char **fallback)
{
    const char *end = read_value_name(text, name);

    *fallback = end && *end == '|' ? end + 1 : NULL;
    return *fallback ? strchr(end, '}') : end && *end == '}' ? end : NULL;
}

char *tb_template_fill(const char *template, const struct tb_strv *values)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf out = {0};
    bool in_command = false;

    for (const char *at = template; *at; at++) {
        char name[VALUE_NAME_SIZE];
        const char *fallback, *close = *at == '{' ? read_placeholder(at + 1, name, &fallback) : NULL;
        const char *value = close ? tb_vars_get(values, name) : NULL;

        in_command ^= *at == '`';
        if (!close)
            tb_buf_add(&out, at, 1);
        else if (value && !strchr(value, '`'))
            (in_command ? tb_buf_add_quoted : tb_buf_puts)(&out, value); /* a log's text must not become a command */
        else if (fallback)
            tb_buf_add(&out, fallback, close - fallback);
        else
            return NULL;
        at = close ? close : at;
    }
    return tb_buf_take(&out);
}

const char *tb_template_mistake(const char *template)
{
    char name[VALUE_NAME_SIZE];
    const char *fallback;

    for (const char *at = template; (at = strchr(at, '{')); at++)
        if (!(at > template && at[-1] == '$') && !read_placeholder(at + 1, name, &fallback))
            return "braces hold a fact, a $VARIABLE or the number of a group, as in {cuda} or {1|default}";
    return NULL;
}
