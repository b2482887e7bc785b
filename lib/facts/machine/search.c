#include "search.h"

#include <fnmatch.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Every root is walked to the first depth before any to the second, so a huge one cannot hide the others. */
static const int depths[] = {4, 10};
/* Large, and without anything that a build should use. */
static const char skipped[] = "__pycache__ node_modules pkgs doc docs man locale icons fonts proc sys snap sysroot";

static bool is_wanted(const struct tb_search *search, const char *name)
{
    for (size_t i = 0; i < search->names.count; i++)
        if (fnmatch(search->names.items[i], name, 0) == 0)
            return true;
    return false;
}

static bool is_skipped(const struct tb_search *search, const FTSENT *folder, int depth)
{
    if (folder->fts_level == FTS_ROOTLEVEL)
        return false;
    return folder->fts_level >= depth || tb_is_one_of(folder->fts_name, skipped) ||
           tb_equal(folder->fts_path, "/usr/share") ||
           (folder->fts_name[0] == '.' && !tb_is_one_of(folder->fts_name, ".local .venv")) ||
           tb_strv_has(&search->roots, folder->fts_path);
}

/* Returns whether it has found enough. What lies no deeper than `seen_depth` has been written already. */
static bool walk(const struct tb_search *search, char *root, int seen_depth, int depth)
{
    FTS *files = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOSTAT | FTS_NOCHDIR, NULL);
    bool enough = false;

    for (FTSENT *entry; files && !enough && (entry = fts_read(files));) {
        if (entry->fts_info == FTS_D && is_skipped(search, entry, depth))
            fts_set(files, entry, FTS_SKIP);
        if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP || entry->fts_level <= seen_depth ||
            !is_wanted(search, entry->fts_name) || strchr(entry->fts_path, '\n'))
            continue;
        dprintf(STDOUT_FILENO, "%s\n", entry->fts_path);
        enough = search->is_enough(search->data, entry->fts_path);
    }
    if (files)
        fts_close(files);
    return enough;
}

void search_files(void *data)
{
    const struct tb_search *search = data;

    for (size_t pass = 0; pass < TB_COUNT(depths); pass++)
        for (size_t i = 0; i < search->roots.count; i++)
            if (walk(search, search->roots.items[i], pass > 0 ? depths[pass - 1] : 0, depths[pass]))
                return;
}
