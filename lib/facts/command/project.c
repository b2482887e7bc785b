/* What a pyproject.toml asks for, in the standard's tables and in those of uv and Poetry. */
#include "command.h"

#include <string.h>

static const char *inline_field(struct reader *reader, const char *table, const char *key)
{
    return match_first(reader, table, TEXT(reader, "\\<%s *= *[\"']([^\"']*)", key));
}

/* { git = "...", subdirectory = "..." }, { url = "..." } or { path = "..." } as a requirement; else NULL. */
static const char *located(struct reader *reader, const char *folder, const char *name, const char *table)
{
    const char *git = inline_field(reader, table, "git"), *url = inline_field(reader, table, "url");
    const char *path = inline_field(reader, table, "path"), *below = inline_field(reader, table, "subdirectory");

    if (git || url)
        return TEXT(reader, "%s @ %s%s%s%s", name, git ? "git+" : "", git ? git : url, below ? "#subdirectory=" : "",
                    below ? below : "");
    return path ? TEXT(reader, "%s/%s", path[0] == '/' ? "" : folder, path) : NULL;
}

static void add_listed(struct reader *reader, const char *folder, const char *list, const struct tb_strv *sources)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv wanted = {0};

    toml_strings(list, &wanted);
    for (size_t i = 0; i < wanted.count; i++) {
        const char *name = normal_name(reader, match_first(reader, wanted.items[i], "[A-Za-z0-9._-]+")), *source = NULL;

        for (size_t at = 0; name && at < sources->count && !source; at++)
            if (tb_equal(name, normal_name(reader, reader_lend(reader, tb_name_of(sources->items[at])))))
                source = located(reader, folder, name, sources->items[at]);
        add_requirement(reader, source ? source : wanted.items[i]);
    }
}

static bool is_asked_for(struct reader *reader, const char *group)
{
    return lists_name(reader, &reader->groups, normal_name(reader, group));
}

static void add_groups(struct reader *reader, const char *folder, const char *table, const struct tb_strv *sources)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv groups = {0};

    toml_fields(table, &groups);
    for (size_t i = 0; i < groups.count; i++)
        if (is_asked_for(reader, reader_lend(reader, tb_name_of(groups.items[i]))))
            add_listed(reader, folder, strchr(groups.items[i], '=') + 1, sources);
}

/* name = "^1.2", or name = { version = "1.2", optional = true } */
static void add_poetrys(struct reader *reader, const char *folder, const char *table)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv fields = {0};

    toml_fields(table, &fields);
    for (size_t i = 0; i < fields.count; i++) {
        const char *name = reader_lend(reader, tb_name_of(fields.items[i])), *value = strchr(fields.items[i], '=');
        const char *source = located(reader, folder, name, value);
        const char *pin = match_first(reader, value, "= *[\"']=*([0-9][^\"']*)");

        if (!match_first(reader, value, "optional *= *true") || reader->groups.count > 0)
            add_requirement(reader, source ? source : TEXT(reader, "%s%s%s", name, pin ? "==" : ">=0", pin ? pin : ""));
    }
}

static void add_project(struct reader *reader, const char *folder)
{
    const char *text = read_list(reader, TEXT(reader, "%s/pyproject.toml", folder));
    TB_CLEANUP(tb_strv_done) struct tb_strv sources = {0};

    if (reader->facts->command.installer == TB_BY_UV)
        toml_fields(toml_table(reader, text, "tool.uv.sources"), &sources);
    add_listed(reader, folder, toml_value(reader, toml_table(reader, text, "project"), "dependencies"), &sources);
    add_groups(reader, folder, toml_table(reader, text, "project.optional-dependencies"), &sources);
    add_groups(reader, folder, toml_table(reader, text, "dependency-groups"), &sources);
    add_poetrys(reader, folder, toml_table(reader, text, "tool.poetry.dependencies"));
}

/* The list grows as one project names the folder of another. */
void add_dependencies(struct reader *reader)
{
    for (size_t i = 0; i < reader->projects.count; i++) {
        const char *folder = reader->projects.items[i];

        if (tb_strv_has(&reader->files_read, folder))
            continue;
        tb_strv_add(&reader->files_read, folder);
        add_project(reader, folder);
    }
}

static void read_uv_table(struct reader *reader, const char *table)
{
    if (tb_after(toml_value(reader, table, "no-build-isolation"), "true"))
        reader->facts->command.isolated = false;
    toml_strings(toml_value(reader, table, "no-build-isolation-package"), &reader->not_isolated);
    toml_strings(toml_value(reader, table, "no-binary-package"), &reader->no_binary);
    match_all(toml_value(reader, table, "extra-build-dependencies"), "([A-Za-z0-9._-]+)\"? *= *\\[",
              &reader->not_isolated);
}

/* A package that is given extra requirements for its build has been given the project's torch, and so counts as not
 * isolated. */
void read_uv_settings(struct reader *reader, const char *project)
{
    const char *text = read_list(reader, TEXT(reader, "%s/pyproject.toml", project));
    const char *own = TEXT(reader, "[uv]\n%s", read_list(reader, TEXT(reader, "%s/uv.toml", project)));

    read_uv_table(reader, toml_table(reader, text, "tool.uv"));
    read_uv_table(reader, toml_table(reader, own, "uv"));
    match_all(TEXT(reader, "%s\n%s", toml_table(reader, text, "tool.uv.extra-build-dependencies"),
                   toml_table(reader, own, "extra-build-dependencies")),
              "^[ \t\"]*([A-Za-z0-9._-]+)\"? *=", &reader->not_isolated);
    if (reader->facts->command.syncs)
        return;
    read_uv_table(reader, toml_table(reader, text, "tool.uv.pip"));
    read_uv_table(reader, toml_table(reader, own, "pip"));
}
