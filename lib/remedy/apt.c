/* Holds advice to install a package against what apt has. */
#include "tbuild/remedy.h"

#include <string.h>

#define INSTALL "sudo apt install "

enum availability { UNKNOWN, LACKING, AVAILABLE, INSTALLED };

/* Adds the packages of the advice's command. Returns whether installing them is all that it does. */
static bool read_packages(const char *advice, struct tb_strv *packages)
{
    TB_AUTO_FREE char *command = tb_advice_command(advice);
    char *rest = command ? (char *)tb_after(command, INSTALL) : NULL;

    while (rest) {
        const char *word = strsep(&rest, " ");

        if (!*word || *word == '-' || word[strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789+.-")])
            return false;
        tb_strv_add(packages, word);
    }
    return true;
}

void tb_apt_add_packages(const struct tb_diagnosis *diagnosis, struct tb_strv *packages)
{
    for (size_t i = 0; i < diagnosis->advice.count; i++)
        read_packages(diagnosis->advice.items[i], packages);
    if (diagnosis->wanted && tb_vars_get(&diagnosis->values, "apt_package"))
        tb_strv_add(packages, tb_vars_get(&diagnosis->values, "apt_package"));
}

static enum availability look_up(const struct tb_strv *states, const char *package)
{
    static const char *const names[] = {NULL, "lacking", "available", "installed"};
    enum availability state = INSTALLED;

    while (state > UNKNOWN && !tb_equal(names[state], tb_vars_get(states, package)))
        state--;
    return state;
}

static void confirm(struct tb_diagnosis *diagnosis, size_t at, const char *package)
{
    char **advice = &diagnosis->advice.items[at];
    const char *plain = tb_after(*advice, TB_GUESS_PREFIX);
    const struct tb_evidence *so_far = tb_diagnosis_evidence(diagnosis, *advice);
    TB_AUTO_FREE char *evidence =
        tb_format("%s%sapt has %s, and it is not installed.", so_far ? so_far->text : "", so_far ? " " : "", package);

    if (plain)
        memmove(*advice, plain, strlen(plain) + 1);
    tb_diagnosis_add_evidence(diagnosis, *advice, TB_CHECKED, evidence);
}

/* Returns whether the advice stands. */
static bool judge(struct tb_diagnosis *diagnosis, size_t at, const struct tb_strv *states, struct tb_strv *notes)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv packages = {0};
    bool only_installs = read_packages(diagnosis->advice.items[at], &packages);
    const char *example[INSTALLED + 1] = {0};

    for (size_t i = packages.count; i-- > 0;)
        example[look_up(states, packages.items[i])] = packages.items[i];
    if (example[LACKING]) {
        tb_strv_take(notes, tb_format("apt has no package %s here", example[LACKING]));
        return false;
    }
    if (example[INSTALLED] && !example[AVAILABLE] && !example[UNKNOWN] && only_installs) {
        tb_strv_take(notes, tb_format("%s is installed already", example[INSTALLED]));
        return false;
    }
    if (example[AVAILABLE] && !example[UNKNOWN])
        confirm(diagnosis, at, example[AVAILABLE]);
    return true;
}

void tb_apt_judge(struct tb_diagnosis *diagnosis, const struct tb_strv *states, struct tb_strv *notes)
{
    for (size_t i = 0; i < diagnosis->advice.count;) {
        if (judge(diagnosis, i, states, notes))
            i++;
        else
            tb_advice_drop(diagnosis, i);
    }
}
