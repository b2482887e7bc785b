/* Names a file by its place in its package, since pip and uv build in a folder that has another name each time. */
#include "preload.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *const root_marks[] = {"pyproject.toml", "setup.py"};

static bool is_package_root(const char *path, int length)
{
    char mark[PATH_MAX];

    for (size_t i = 0; i < TB_COUNT(root_marks); i++)
        if (snprintf(mark, sizeof mark, "%.*s/%s", length, path, root_marks[i]) < PATH_MAX && access(mark, F_OK) == 0)
            return true;
    return false;
}

const char *path_in_package(const char *path, const char *folder)
{
    const char *below = tb_after(path, folder);

    if (*path != '/' && !tb_after(path, "../"))
        return path;
    if (below && *below == '/')
        return below + 1;
    for (const char *slash = strchr(path, '\0'); (slash = memrchr(path, '/', slash - path)) && slash > path;)
        if (is_package_root(path, slash - path))
            return slash + 1;
    return tb_basename(path);
}
