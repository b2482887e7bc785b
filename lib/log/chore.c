/* Tells the steps that build something from those that a script runs around a build, even after it has failed. */
#include "tbuild/log.h"

#include <string.h>

static const char *const chore_openings[] = {"+ ", "++ ", "./", "Collecting ", "Downloading ", "Requirement already "};
static const char *const chore_programs[] = {"python", "sh ", "bash ", "perl ", "ccache -", "sccache -"};

bool tb_line_is_chore(const struct tb_line *line)
{
    const char *key = line->key, *slash = memrchr(key, '/', strcspn(key, " "));

    if (line->progress.percent >= 0)
        return false;
    for (size_t i = 0; i < TB_COUNT(chore_openings); i++)
        if (tb_after(key, chore_openings[i]))
            return true;
    for (size_t i = 0; i < TB_COUNT(chore_programs); i++)
        if (tb_after(slash ? slash + 1 : key, chore_programs[i]))
            return true;
    return (tb_after(key, "cd ") && !strstr(key, "&&")) || tb_ends_with(key, "version") || tb_ends_with(key, " -v");
}
