/* What a script builds, as far as can be told without running it. */
#include "command.h"

static bool names_installer(struct reader *reader, const char *word)
{
    return match_first(reader, tb_basename(word), "^(pip[0-9.]*|uv|poetry)$");
}

static void follow_installer(struct reader *reader, char *const *words)
{
    if (tb_equal(tb_basename(words[0]), "uv"))
        follow_uv(reader, words + 1);
    else if (tb_equal(tb_basename(words[0]), "poetry"))
        follow_poetry(reader, words + 1);
    else
        follow_pip(reader, words + 1);
}

/* Only their requirements are taken: which of a script's commands run, and with which Python, is not known. */
static void follow_installers(struct reader *reader, const char *text)
{
    struct tb_facts *facts = reader->facts;
    struct tb_command before = facts->command;
    size_t count = facts->requirement_count;

    while (*text) {
        TB_CLEANUP(tb_strv_done) struct tb_strv words = {0};
        size_t first = 0, known = facts->requirement_count;

        text = take_shell_command(text, &words);
        while (first < words.count && !names_installer(reader, words.items[first]))
            first++;
        if (first + 1 >= words.count || tb_is_one_of(words.items[0], "echo printf"))
            continue;
        follow_installer(reader, words.items + first);
        for (size_t i = known; i < facts->requirement_count && !facts->command.isolated; i++)
            tb_strv_add(&reader->not_isolated, facts->requirements[i].name ? facts->requirements[i].name : "");
    }
    if (facts->requirement_count > count) {
        before.entry = TB_ENTRY_SCRIPT;
        before.installer = facts->command.installer;
        before.isolated = true; /* but for those that were just listed */
    }
    facts->command = before;
    reader->environment = NULL;
}

/* A script is not interpreted: its tree is the first that it plainly enters, else the nearest to hand. */
void follow_script(struct reader *reader, const char *text, const char *folder)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv entered = {0};
    bool found = false;

    tb_buf_printf(&reader->text, "\n%s", text);
    if (match_first(reader, text, "setup\\.py|build_libtorch\\.py|-m +build\\>|pip[0-9.]* .*(install|wheel).* \\."))
        reader->facts->command.entry = TB_ENTRY_SCRIPT;
    match_all(text, "\\<cd +[\"']?([^ \t\"';&|)]+)", &entered);
    for (size_t i = 0; i < entered.count && !found; i++) {
        const char *below_home = tb_after(entered.items[i], "~"), *home = command_variable(reader, "HOME");

        found =
            recognise_source(reader, below_home && home ? TEXT(reader, "%s%s", home, below_home) : entered.items[i]);
    }
    if (!found && !recognise_source(reader, ".") && folder && reader->facts->command.entry == TB_ENTRY_SCRIPT &&
        !recognise_source(reader, folder))
        recognise_source(reader, parent_folder(reader, folder));
    if (!reader->facts->source.path && !reader->facts->command.python)
        follow_installers(reader, text);
}
