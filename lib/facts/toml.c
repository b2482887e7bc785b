/* As much TOML as a pyproject.toml's names and lists of requirements need. What it cannot read is absent. */
#include "reader.h"

#include <string.h>

const char *toml_table(struct reader *reader, const char *text, const char *name)
{
    const char *heading = TEXT(reader, "[%s]", name), *start = NULL, *line = text;

    for (; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        const char *first = line + strspn(line, " \t");

        if (start && *first == '[' && !strchr("\"'{ ", first[1]))
            break;
        if (!start && tb_after(first, heading))
            start = first + strlen(heading);
    }
    return start ? reader_lend(reader, tb_strndup(start, line - start)) : "";
}

static const char *string_end(const char *opening)
{
    const char *at = opening + 1;

    for (; *at && *at != *opening; at++)
        at += *at == '\\' && *opening == '"' && at[1];
    return at;
}

/* Returns where the value ends. Unless `strings` is NULL, it gets those that are not inside braces. */
static const char *scan_value(const char *at, struct tb_strv *strings)
{
    for (int brackets = 0, braces = 0; *at && (*at != '\n' || brackets + braces > 0); at += *at != '\0') {
        const char *end = *at == '"' || *at == '\'' ? string_end(at) : NULL;

        if (end && strings && braces == 0)
            tb_strv_take(strings, tb_strndup(at + 1, end - at - 1));
        brackets += (*at == '[') - (*at == ']');
        braces += (*at == '{') - (*at == '}');
        at = end ? end : *at == '#' ? strchrnul(at, '\n') - 1 : at;
    }
    return at;
}

void toml_fields(const char *table, struct tb_strv *fields)
{
    while (*(table += strspn(table, " \t\r\n"))) {
        const char *equals = table + strcspn(table, "=#\n");

        if (*equals != '=') {
            table = strchrnul(equals, '\n');
            continue;
        }

        const char *key = table + strspn(table, "\"'"), *value = equals + 1 + strspn(equals + 1, " \t");
        table = scan_value(value, NULL);
        tb_strv_take(fields, tb_format("%.*s=%.*s", (int)strcspn(key, "\"' \t="), key, (int)(table - value), value));
    }
}

const char *toml_value(struct reader *reader, const char *table, const char *key)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv fields = {0};

    toml_fields(table, &fields);

    const char *value = tb_vars_get(&fields, key);
    return value ? TEXT(reader, "%s", value) : "";
}

void toml_strings(const char *value, struct tb_strv *strings)
{
    scan_value(value, strings);
}

const char *toml_string(struct reader *reader, const char *table, const char *key)
{
    return match_first(reader, toml_value(reader, table, key), "\\`[\"']([^\"']+)");
}
