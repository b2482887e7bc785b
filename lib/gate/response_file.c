/* A driver may be told of its inputs, its output or a stream in a file. */
#include "tbuild/gate.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

enum { LARGEST = 16 << 20, DEEPEST = 8 };

/* As GCC and Clang do: either kind of quote, and a backslash that works inside both. */
static void split(const char *text, struct tb_strv *words)
{
    struct tb_buf word = {0};
    char quote = '\0';

    for (const char *at = text;; at++) {
        if (!*at || (!quote && isspace((unsigned char)*at))) {
            if (word.length > 0)
                tb_strv_take(words, tb_buf_take(&word));
            if (!*at)
                return;
        } else if (*at == quote) {
            quote = '\0';
        } else if (!quote && (*at == '\'' || *at == '"')) {
            quote = *at;
        } else {
            at += *at == '\\' && at[1];
            tb_buf_add(&word, at, 1);
        }
    }
}

static int read_words(const char *path, struct tb_strv *words)
{
    struct tb_buf text = {0};
    struct stat info;

    if (stat(path, &info) < 0)
        return -errno;
    /* Opening /dev/stdin again may share its place in the file. */
    if (!S_ISREG(info.st_mode) || tb_after(path, "/dev/std") || tb_after(path, "/dev/fd/"))
        return -ESPIPE;
    int status = tb_read_file(path, LARGEST, &text);
    split(tb_buf_text(&text), words);
    tb_buf_done(&text);
    return status;
}

/* Moves past the option where the file's name is a word of its own, as for nvcc. */
static const char *file_named_at(char *const **at)
{
    static const char *const prefixes[] = {"@", "-Wl,@", "--options-file="};

    if (tb_is_one_of(**at, "--options-file -optf") && (*at)[1])
        return *++*at;
    for (size_t i = 0; i < TB_COUNT(prefixes); i++)
        if (tb_after(**at, prefixes[i]))
            return tb_after(**at, prefixes[i]);
    return NULL;
}

static int expand(char *const *arguments, int depth, struct tb_strv *expanded) /* NOLINT(misc-no-recursion) */
{
    int status = depth > DEEPEST ? -ELOOP : 0;

    for (char *const *at = arguments; at && *at && status == 0; at++) {
        const char *file = file_named_at(&at);
        TB_CLEANUP(tb_strv_done) struct tb_strv words = {0};

        status = file ? read_words(file, &words) : -ENOENT;
        if (status == -ENOENT) { /* then the word stands for itself, as in -install_name @rpath/a */
            tb_strv_add(expanded, *at);
            status = 0;
        } else if (status == 0) {
            status = expand(words.items, depth + 1, expanded);
        }
    }
    return status;
}

int tb_driver_expand(char *const *arguments, struct tb_strv *expanded)
{
    return expand(arguments, 0, expanded);
}
