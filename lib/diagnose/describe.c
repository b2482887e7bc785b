#include "describe.h"

#include <string.h>

static const char *context_text(const struct error *error, size_t i)
{
    const char *text = i < error->context_count ? error->context[i].text : "";

    return text + strspn(text, " ");
}

/* Compilers name the location on the line itself, rustc after it, and Python, CMake and gfortran before it. */
static bool find_location(const struct error *error, struct tb_source_location *location)
{
    size_t own = error->context_count - error->lines_after - 1;

    if (tb_location_read(error->text, location))
        return true;
    if (tb_after(context_text(error, own + 1), "--> "))
        return tb_location_read_introduced(context_text(error, own + 1), location);
    for (size_t i = own; i-- > 0;) {
        const char *text = context_text(error, i);

        if (tb_location_read_introduced(text, location) &&
            (tb_after(text, "File \"") || tb_after(text, "CMake Error") ||
             (text == location->file && tb_equal(location->rest, ":"))))
            return true;
    }
    return false;
}

static const char *plain_kind(const struct error *error)
{
    if (error->form != FORM_LINE)
        return error->form == FORM_CMAKE ? "cmake-error" : "python-exception";
    if (error->role.severity == TB_SEVERITY_NONE)
        return "failed-job";
    return error->role.severity == TB_SEVERITY_LAST_OUTPUT ? "last-output" : "error";
}

struct tb_error describe(const struct error *error, const struct tb_rule *rule)
{
    bool general = !rule || error->role.severity == TB_SEVERITY_NONE ||
                   (!rule->why && error->form != FORM_LINE && error->role.origin != TB_FROM_COMPILER);

    return (struct tb_error){error->line, tb_strdup(error->text), tb_strdup(general ? plain_kind(error) : rule->kind),
                             error->count};
}

struct tb_error describe_cause(const struct error *error, const struct tb_rule *rule, const struct tb_strv *values)
{
    struct tb_error cause = describe(error, rule);
    struct tb_source_location location;

    if (find_location(error, &location)) {
        cause.file = tb_strndup(location.file, location.file_length);
        cause.file_line = location.line;
    }
    if (rule && rule->why)
        cause.why = tb_template_fill(rule->why, values);
    if (!rule && error->role.severity == TB_SEVERITY_LAST_OUTPUT)
        cause.why = tb_strdup("The job failed without a recognised error. This is what it said last.");
    cause.context = tb_resize(NULL, error->context_count, sizeof *cause.context);
    for (size_t i = 0; i < error->context_count; i++)
        cause.context[cause.context_count++] =
            (struct tb_quoted_line){error->context[i].number, tb_strdup(error->context[i].text)};
    return cause;
}
