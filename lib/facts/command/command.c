/* Follows a command through its wrappers, shells and interpreters to the tree that it builds. */
#include "command.h"

#include <string.h>

/* Whether any word is one of the options, alone or before "=". */
static bool has_option(struct reader *reader, char *const *words, const char *options)
{
    for (; *words; words++)
        if (tb_is_one_of(reader_lend(reader, tb_name_of(*words)), options))
            return true;
    return false;
}

static void follow_setup_py(struct reader *reader, char *const *words)
{
    struct tb_command *command = &reader->facts->command;

    for (char *const *word = words + 1; *word && !command->verb; word++)
        if (match_first(reader, *word, "^((re)?build.*|bdist.*|install|develop)$"))
            command->verb = reader_keep(reader, *word);
    if (has_option(reader, words, command->verb ? "--help -h" : "clean egg_info dist_info sdist --help -h --version"))
        return;
    command->entry = TB_ENTRY_SETUP_PY;
    command->isolated = false;
    command->editable = has_option(reader, words, "develop");
    command->installs = (command->editable || has_option(reader, words, "install")) &&
                        !has_option(reader, words, "--uninstall --cmake-only");
    command->installs_elsewhere = has_option(reader, words, TARGET_OPTIONS " -d");
    command->chooses_target = command->installs_elsewhere || has_option(reader, words, "--user");
    command->makes_wheel = has_option(reader, words, "bdist_wheel");
    command->resets_cache = has_option(reader, words, "--cmake clean");
    recognise_source(reader, parent_folder(reader, absolute_path(reader, words[0])));
}

static void follow_file(struct reader *reader, char *const *words)
{
    struct tb_command *command = &reader->facts->command;
    const char *path = absolute_path(reader, words[0]), *folder = parent_folder(reader, path);

    if (tb_equal(tb_basename(path), "setup.py")) {
        follow_setup_py(reader, words);
    } else if (tb_equal(tb_basename(path), "build_libtorch.py")) {
        command->entry = TB_ENTRY_LIBTORCH;
        command->resets_cache = has_option(reader, words, "--rerun-cmake");
        recognise_source(reader, TEXT(reader, "%s/..", folder));
    } else {
        follow_script(reader, read_script(reader, path), folder);
    }
}

/* `uv run` and its like have chosen a Python already, or could not tell which. */
static void choose_python(struct reader *reader, const char *python)
{
    reader->facts->command.python = reader->unknown_environment ? NULL : reader_keep(reader, python);
}

/* Returns false unless it is a front end. */
static bool follow_tool(struct reader *reader, const char *name, char *const *arguments)
{
    if (tb_equal(name, "pip"))
        follow_pip(reader, arguments);
    else if (tb_is_one_of(name, "build pyproject-build"))
        follow_build_module(reader, arguments);
    else if (tb_equal(name, "spin"))
        follow_spin(reader, arguments);
    else if (tb_equal(name, "uv"))
        tb_strv_add_all(&reader->nested, follow_uv(reader, arguments));
    else if (tb_equal(name, "poetry"))
        tb_strv_add_all(&reader->nested, follow_poetry(reader, arguments));
    else
        return false;
    return true;
}

static void follow_module(struct reader *reader, const char *module, char *const *arguments)
{
    const char *python = reader->facts->command.python;

    /* Run this way, uv takes the Python's own environment. */
    if (tb_equal(module, "uv") && python)
        reader->environment = parent_folder(reader, python);
    if (!follow_tool(reader, module, arguments))
        recognise_source(reader, ".");
}

static void follow_python(struct reader *reader, char *const *words)
{
    choose_python(reader, find_command(reader, words[0]));
    for (words++; *words && **words == '-' && !tb_is_one_of(*words, "- -c"); words++) {
        const char *module = match_first(reader, *words, "^-[A-Za-ln-z]*(m.*)");

        if (module && (module[1] || words[1])) {
            follow_module(reader, module[1] ? module + 1 : words[1], words + (module[1] ? 1 : 2));
            return;
        }
        words += tb_is_one_of(*words, "-W -X") && words[1];
    }
    if (*words && **words != '-')
        follow_file(reader, words);
    else
        recognise_source(reader, ".");
}

/* Of a shell, the word after its options: a file's name, or with -c the script itself. */
static char *const *find_script(char *const *words, bool *ret_inline)
{
    if (!tb_is_one_of(tb_basename(words[0]), "sh bash dash zsh ksh"))
        return NULL;
    for (words++; *words && **words == '-'; words++) {
        *ret_inline |= (*words)[1] != '-' && strchr(*words, 'c');
        words += tb_ends_with(*words, "o") && words[1];
    }
    return *words ? words : NULL;
}

static void follow_program(struct reader *reader, char *const *words)
{
    const char *name = tb_basename(words[0]), *pip_version = tb_after(name, "pip");

    if (is_python(name)) {
        follow_python(reader, words);
    } else if (pip_version && !pip_version[strspn(pip_version, "0123456789.")]) {
        choose_python(reader, pip_python(reader, words[0]));
        follow_pip(reader, words + 1);
    } else if (tb_is_one_of(name, "uv poetry spin pyproject-build")) {
        const char *path = find_command(reader, words[0]);

        choose_python(reader, path ? script_python(reader, path) : NULL);
        follow_tool(reader, name, words + 1);
    } else if (tb_is_one_of(name, "conda mamba micromamba")) {
        tb_strv_add_all(&reader->nested, follow_conda(reader, words[0], words + 1));
    } else if (name != words[0] && tb_after(read_script(reader, absolute_path(reader, words[0])), "#!")) {
        choose_python(reader, script_python(reader, absolute_path(reader, words[0])));
        follow_file(reader, words);
    } else if (reader->facts->command.nested && tb_ends_with(name, ".py")) {
        follow_file(reader, words);
    } else {
        recognise_source(reader, ".");
    }
}

/* One command, with nothing in it for the shell to expand, redirect or assign. */
static bool split_plain(const char *script, struct tb_strv *words)
{
    return !strpbrk(script, "$`~*<>(&") && !*take_shell_command(script, words) && words->count > 0 &&
           !tb_is_assignment(words->items[0]);
}

static void follow(struct reader *reader, char *const *words)
{
    bool is_inline = false;
    char *const *script = find_script(words, &is_inline);
    TB_CLEANUP(tb_strv_done) struct tb_strv plain = {0};

    if (!script) {
        follow_program(reader, words);
        return;
    }
    reader->facts->command.python = NULL; /* a script chooses its own */
    if (!is_inline)
        follow_file(reader, script);
    else if (split_plain(*script, &plain))
        follow_program(reader, plain.items + (tb_equal(plain.items[0], "exec") && plain.count > 1));
    else
        follow_script(reader, *script, NULL);
}

static void apply_env_options(struct tb_strv *vars, char *const *words, const struct tb_wrapper *wrapper)
{
    if (wrapper->clears_vars)
        tb_strv_done(vars);
    for (size_t i = 1; i < wrapper->assignments; i++) {
        if (tb_is_one_of(words[i], "-u --unset"))
            tb_vars_set(vars, words[++i], NULL);
        else if (tb_after(words[i], "--unset=") || tb_after(words[i], "-u"))
            tb_vars_set(vars, words[i][1] == 'u' ? words[i] + 2 : strchr(words[i], '=') + 1, NULL);
    }
}

/* The variables that sudo would drop are kept, since tbuild hands them through. */
static void apply_wrapper(struct reader *reader, char *const *words, const struct tb_wrapper *wrapper)
{
    struct tb_command *command = &reader->facts->command;

    command->sudo |= wrapper->kind == TB_WRAPPER_SUDO;
    command->clears_vars |= wrapper->clears_vars;
    if (wrapper->directory)
        command->directory = reader_keep(reader, resolved_path(reader, wrapper->directory));
    if (wrapper->kind == TB_WRAPPER_ENV)
        apply_env_options(&command->vars, words, wrapper);
    reader->on_sudos_path |= wrapper->kind == TB_WRAPPER_SUDO;
    for (size_t i = wrapper->assignments; i < wrapper->command; i++) {
        tb_vars_put(&command->vars, words[i]);
        reader->on_sudos_path &= !(wrapper->kind == TB_WRAPPER_ENV && tb_after(words[i], "PATH="));
    }
}

/* Returns how many words they take up. */
static size_t apply_wrappers(struct reader *reader, char *const *words)
{
    struct tb_wrapper wrapper;
    size_t start = 0;

    for (; tb_wrapper_split(words + start, &wrapper); start += wrapper.command)
        apply_wrapper(reader, words + start, &wrapper);
    return start;
}

/* The command that `conda run` or its like runs, and any that this runs in turn. */
static void follow_nested(struct reader *reader)
{
    while (reader->nested.count > 0) {
        TB_CLEANUP(tb_strv_done) struct tb_strv words = reader->nested;

        reader->nested = (struct tb_strv){0};
        reader->facts->command.nested = true;
        if (reader->runs_module)
            follow_tool(reader, words.items[0], words.items + 1);
        else
            follow(reader, words.items + apply_wrappers(reader, words.items));
    }
}

void read_command(struct reader *reader, char *const *words)
{
    struct tb_command *command = &reader->facts->command;

    if (!words) {
        command->entry = TB_ENTRY_ASSUMED;
        choose_python(reader, find_program(reader, find_program(reader, "python3") ? "python3" : "python"));
        recognise_source(reader, ".");
        return;
    }
    command->start = apply_wrappers(reader, words);
    for (char *const *word = words + command->start; *word; word++)
        tb_buf_printf(&reader->text, " %s", *word);
    follow(reader, words + command->start);
    follow_nested(reader);
}
