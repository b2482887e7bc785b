/* The build folder of a command that runs CMake's configure step, by itself or in a line for the shell. */
#include "tbuild/facts.h"

#include <string.h>

static const char other_modes[] = "--build --install -E -P --preset --workflow";

static char *resolve(const char *directory, const char *path)
{
    return *path == '/' ? tb_strdup(path) : tb_format("%s/%s", directory, path);
}

/* Takes the words after "cmake". NULL unless they configure. */
static const char *read_folder(char *const *words)
{
    const char *folder = ".";

    for (; *words && !tb_is_one_of(*words, "&& || | ;"); words++) {
        TB_AUTO_FREE char *option = tb_name_of(*words);

        if (tb_is_one_of(option, other_modes))
            return NULL;
        if (tb_after(*words, "-B"))
            folder = (*words)[2] ? *words + 2 : words[1];
    }
    return folder;
}

char *tb_cmake_build_folder(char *const *command, const char *directory)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv words = {0};
    TB_AUTO_FREE char *here = tb_strdup(directory);

    for (size_t i = 0; command[i]; i++)
        tb_strv_split(&words, command[i], i > 0 && tb_equal(command[i - 1], "-c") ? " \t\n" : "");
    for (char **word = words.items; word && *word; word++) {
        const char *folder = tb_equal(tb_basename(*word), "cmake") ? read_folder(word + 1) : NULL;

        if (folder)
            return strpbrk(folder, "$\"'`~;") ? NULL : resolve(here, folder);
        if (tb_equal(*word, "cd") && word[1]) {
            char *next = resolve(here, word[1]);

            free(here);
            here = next;
        }
    }
    return NULL;
}
