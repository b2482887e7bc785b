#include "tbuild/facts.h"

#include <getopt.h>
#include <string.h>

static const struct option sudo_options[] = {
    {"askpass", no_argument, NULL, 'A'},
    {"bell", no_argument, NULL, 'B'},
    {"chdir", required_argument, NULL, 'D'},
    {"close-from", required_argument, NULL, 'C'},
    {"command-timeout", required_argument, NULL, 'T'},
    {"group", required_argument, NULL, 'g'},
    {"non-interactive", no_argument, NULL, 'n'},
    {"preserve-env", optional_argument, NULL, 'E'},
    {"preserve-groups", no_argument, NULL, 'P'},
    {"prompt", required_argument, NULL, 'p'},
    {"reset-timestamp", no_argument, NULL, 'k'},
    {"set-home", no_argument, NULL, 'H'},
    {"stdin", no_argument, NULL, 'S'},
    {"user", required_argument, NULL, 'u'},
    {0},
};

static const struct option env_options[] = {
    {"chdir", required_argument, NULL, 'C'},
    {"ignore-environment", no_argument, NULL, 'i'},
    {"unset", required_argument, NULL, 'u'},
    {0},
};

static const struct option no_options[] = {{0}};

/* Options that run no command, or hand it to a shell (sudo -l, -i, -s; env -S), are left out on purpose. */
static const struct syntax {
    const char *name;
    int kind;
    const char *letters;
    const struct option *options;
    int operands; /* between the options and the command */
} syntaxes[] = {
    {"sudo", TB_WRAPPER_SUDO, "+ABC:D:EHNPST:g:knp:u:", sudo_options},
    {"env", TB_WRAPPER_ENV, "+C:iu:", env_options},
    {"nice", TB_WRAPPER_PLAIN, "+n:0123456789", no_options},
    {"ionice", TB_WRAPPER_PLAIN, "+c:n:t", no_options},
    {"nohup", TB_WRAPPER_PLAIN, "+", no_options},
    {"time", TB_WRAPPER_PLAIN, "+af:o:pv", no_options},
    {"stdbuf", TB_WRAPPER_PLAIN, "+e:i:o:", no_options},
    {"timeout", TB_WRAPPER_PLAIN, "+k:s:v", no_options, 1},
    {"taskset", TB_WRAPPER_PLAIN, "+ac", no_options, 1},
};

static void note_option(struct tb_wrapper *wrapper, int letter, const char *value)
{
    bool sudo = wrapper->kind == TB_WRAPPER_SUDO, env = wrapper->kind == TB_WRAPPER_ENV;

    if ((sudo && letter == 'D') || (env && letter == 'C'))
        wrapper->directory = value;
    else if (sudo && letter == 'u')
        wrapper->user = value;
    else if (sudo && letter == 'E' && !value)
        wrapper->clears_vars = false;
    else if (env && letter == 'i')
        wrapper->clears_vars = true;
}

static bool split(const struct syntax *syntax, char *const *words, struct tb_wrapper *ret)
{
    struct tb_wrapper wrapper = {.kind = syntax->kind, .clears_vars = syntax->kind == TB_WRAPPER_SUDO};
    int count = 0, letter;

    while (words[count])
        count++;
    optind = opterr = 0;
    while ((letter = getopt_long(count, words, syntax->letters, syntax->options, NULL)) != -1) {
        if (letter == '?')
            return false;
        note_option(&wrapper, letter, optarg);
    }

    wrapper.command = wrapper.assignments = TB_MIN(optind + syntax->operands, count);
    while (syntax->kind != TB_WRAPPER_PLAIN && words[wrapper.command] && strchr(words[wrapper.command], '='))
        wrapper.command++;
    if (!words[wrapper.command] || words[wrapper.command][0] == '-')
        return false;
    *ret = wrapper;
    return true;
}

bool tb_wrapper_split(char *const *words, struct tb_wrapper *ret)
{
    for (size_t i = 0; words && words[0] && i < TB_COUNT(syntaxes); i++)
        if (tb_equal(tb_basename(words[0]), syntaxes[i].name))
            return split(&syntaxes[i], words, ret);
    return false;
}
