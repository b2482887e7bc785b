#include "../reader.h"

#include <string.h>

/* From 1.9, setup.py wants one of these in every submodule. Before that it looked into a few by name. */
#define SUBMODULE_FILES "CMakeLists.txt Makefile setup.py LICENSE LICENSE.md LICENSE.txt"

static bool is_empty(struct reader *reader, const char *folder)
{
    return !last_match(reader, folder, "*") && !has_file(reader, folder, ".git");
}

static bool is_checked_by_name(const struct tb_strv *checks, const char *path)
{
    for (size_t i = 0; i < checks->count; i++)
        if (strstr(checks->items[i], tb_basename(path)))
            return true;
    return checks->count == 0;
}

void read_submodules(struct reader *reader, const char *setup_py)
{
    struct tb_source *source = &reader->facts->source;
    bool checks_all = source->version >= TB_V(1, 9) || strstr(setup_py, "def check_submodules");
    struct tb_strv paths = {0}, checks = {0};
    size_t empty = 0;

    match_all(read_text(reader, source->path, ".gitmodules"), "^[ \t]*path[ \t]*=[ \t]*([^[:space:]]+)", &paths);
    match_all(setup_py, "^ *check_file\\(.*", &checks);
    for (size_t i = 0; i < paths.count; i++) {
        const char *folder = TEXT(reader, "%s/%s", source->path, paths.items[i]);

        empty += is_empty(reader, folder);
        if (checks_all ? has_any_file(reader, folder, SUBMODULE_FILES) : last_match(reader, folder, "*") != NULL)
            continue;
        tb_strv_add(&source->missing_submodules, paths.items[i]);
        source->needs_missing_submodule |= checks_all || is_checked_by_name(&checks, paths.items[i]);
    }
    source->is_checkout = has_file(reader, source->path, ".git");
    source->fetches_submodules = checks_all && empty == paths.count && source->is_checkout;
    tb_strv_done(&paths);
    tb_strv_done(&checks);
}
