/* What the name of a target tells. */
#include "tbuild/log.h"

#include <string.h>

bool tb_target_is_made_from(const char *target, const char *unit)
{
    const char *name = tb_basename(target), *stem = tb_basename(unit);
    size_t length = strcspn(stem, ".");

    for (const char *at = name; length > 0 && *at; at++)
        if ((at == name || at[-1] == '_' || at[-1] == '-') && strncmp(at, stem, length) == 0 &&
            (at[length] == '.' || at[length] == '\0'))
            return true;
    return false;
}

bool tb_target_is_object(const char *target)
{
    return tb_ends_with(target, ".o") || tb_ends_with(target, ".lo") || tb_ends_with(target, ".obj");
}

bool tb_target_is_probe(const char *target)
{
    return strstr(target, "cmTC_") || strstr(target, "cmTryCompileExec");
}

bool tb_target_runs_sub_make(const char *target)
{
    static const char *const endings[] = {"all",       "install", "default", "rule", "build",
                                          "recursive", "-am",     "lib",     ".a"};

    for (size_t i = 0; i < TB_COUNT(endings); i++)
        if (tb_ends_with(target, endings[i]))
            return true;
    return false;
}
