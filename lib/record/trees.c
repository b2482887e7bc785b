#include "trees.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>

char *tb_tree_file_path(const char *state_folder, const char *tree, const char *ending)
{
    return tb_format("%s/trees/%016" PRIx64 ".%s", state_folder, tb_hash(tree), ending);
}

int tb_tree_file_open(const char *path, int flags)
{
    TB_AUTO_FREE char *folder = tb_strdup(path);

    tb_make_folders(dirname(folder), 0700);
    return open(path, flags | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
}
