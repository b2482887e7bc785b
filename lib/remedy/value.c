/* Variables that hold a list: of flags, or of folders. */
#include "tbuild/remedy.h"

#include <string.h>

/* The words stay together, since one may be the argument of another. */
char *tb_value_append(const char *name, const char *value, const char *words)
{
    char separator = tb_ends_with(name, "PATH") ? ':' : ' ';

    if (!words || !*words)
        return NULL;
    if (!value || !*value)
        return tb_strdup(words);

    TB_AUTO_FREE char *padded_value = tb_format("%c%s%c", separator, value, separator);
    TB_AUTO_FREE char *padded_words = tb_format("%c%s%c", separator, words, separator);
    return strstr(padded_value, padded_words) ? NULL : tb_format("%s%c%s", value, separator, words);
}

char *tb_value_remove(const char *value, const char *word)
{
    TB_AUTO_FREE char *padded_value = tb_format(" %s ", value ? value : ""), *padded_word = tb_format(" %s ", word);
    bool found = false;

    for (char *at; (at = strstr(padded_value, padded_word)); found = true) {
        const char *rest = at + strlen(word) + 1;

        memmove(at, rest, strlen(rest) + 1);
    }
    return found ? tb_strdup(tb_trim(padded_value)) : NULL;
}
