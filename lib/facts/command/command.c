/* Follows a command through its wrappers, shells and interpreters to the tree that it builds. */
#include "../reader.h"

#include <string.h>

#define TARGET_OPTIONS "--prefix --root --home --target -t --install-dir --install-lib --install-platlib"
#define PIP_VALUE_OPTIONS                                                                                         \
    "-r --requirement -c --constraint -t --target --prefix --root -w --wheel-dir -f --find-links -i --index-url " \
    "--extra-index-url --cache-dir --log --src -C --config-settings --python -p"

/* As Debian and Ubuntu set it. Only root can read what it really is. */
#define SUDO_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum { SCRIPT_LIMIT = 16 * 1024 };

/* Whether any word is one of the options, alone or before "=". */
static bool has_option(struct reader *reader, char *const *words, const char *options)
{
    for (; *words; words++)
        if (tb_is_one_of(reader_lend(reader, tb_name_of(*words)), options))
            return true;
    return false;
}

static const char *find_command(struct reader *reader, const char *name)
{
    const char *found =
        reader->on_sudos_path && !strchr(name, '/') ? reader_lend(reader, tb_find_program(name, SUDO_PATH)) : NULL;

    return found ? found : find_program(reader, name);
}

static bool is_python(const char *program)
{
    const char *version = tb_after(tb_basename(program), "python");

    return version && !version[strspn(version, "0123456789.dmt")];
}

/* A build script is short. This keeps a generated `configure` from costing time. */
static const char *read_script(struct reader *reader, const char *path)
{
    return read_start(reader, path, SCRIPT_LIMIT);
}

const char *script_python(struct reader *reader, const char *path)
{
    const char *line = tb_after(read_script(reader, path), "#!");
    const char *program = line ? match_first(reader, line, "\\`[^\n]*\\<env +([^ \r\n]+)") : NULL;

    if (line && !program)
        program = match_first(reader, line, "\\` *([^ \r\n]+)");
    return program && is_python(program) ? find_program(reader, program) : NULL;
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
    command->editable = has_option(reader, words, "develop");
    command->installs = (command->editable || has_option(reader, words, "install")) &&
                        !has_option(reader, words, "--uninstall --cmake-only");
    command->installs_elsewhere = has_option(reader, words, TARGET_OPTIONS " -d");
    command->chooses_target = command->installs_elsewhere || has_option(reader, words, "--user");
    command->resets_cache = has_option(reader, words, "--cmake clean");
    recognise_source(reader, parent_folder(reader, absolute_path(reader, words[0])));
}

static void follow_pip(struct reader *reader, char *const *words)
{
    struct tb_command *command = &reader->facts->command;
    const char *isolation =
        command_variable(reader, "PIP_NO_BUILD_ISOLATION"); /* pip reads it backwards: 0 turns it off */

    if (!has_option(reader, words, "install wheel"))
        return;
    command->entry = TB_ENTRY_PIP;
    command->installs = has_option(reader, words, "install") && !has_option(reader, words, "--dry-run");
    command->editable = has_option(reader, words, "-e --editable -ve");
    command->installs_elsewhere =
        has_option(reader, words, TARGET_OPTIONS) || first_variable_set(reader, "PIP_TARGET PIP_PREFIX");
    command->chooses_target =
        command->installs_elsewhere || has_option(reader, words, "--user") || command_variable(reader, "PIP_USER");
    command->isolated = !has_option(reader, words, "--no-build-isolation --no-use-pep517") &&
                        !(isolation && tb_is_one_of(isolation, "0 false no off"));
    for (words++; *words; words++) {
        const char *path = match_first(reader, *words, "^-e(.+)|^--editable=.+|^[^-].*");

        path = path && tb_after(path, "--editable=") ? strchr(path, '=') + 1 : path;
        if (tb_is_one_of(*words, PIP_VALUE_OPTIONS) && words[1])
            words++;
        else if (path && (path[0] == '.' || strchr(path, '/')) &&
                 recognise_source(reader, reader_lend(reader, tb_strndup(path, strcspn(path, "[")))))
            return;
    }
}

static void follow_build_module(struct reader *reader, char *const *words)
{
    const char *folder = ".";

    if (has_option(reader, words, "--sdist -s") && !has_option(reader, words, "--wheel -w"))
        return;
    reader->facts->command.entry = TB_ENTRY_BUILD;
    reader->facts->command.isolated = !has_option(reader, words, "--no-isolation -n -nw -wn -nwx -wnx");
    for (words++; *words; words++) {
        if (tb_is_one_of(*words, "-o --outdir -C --config-setting --installer") && words[1])
            words++;
        else if (**words != '-')
            folder = *words;
    }
    recognise_source(reader, folder);
}

/* A script is not interpreted: its tree is the first that it plainly enters, else the nearest to hand. */
static void follow_script(struct reader *reader, const char *text, const char *folder)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv entered = {0};
    bool found = false;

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

static void follow_python(struct reader *reader, char *const *words)
{
    reader->facts->command.python = reader_keep(reader, find_command(reader, words[0]));
    for (words++; *words && **words == '-' && !tb_is_one_of(*words, "- -c") && !tb_after(*words, "-m"); words++)
        if (tb_is_one_of(*words, "-W -X") && words[1])
            words++;
    if (tb_equal(*words, "-m") && words[1])
        words++;

    const char *module = *words && tb_after(*words, "-m") ? *words + 2 : *words;
    if (tb_equal(module, "pip"))
        follow_pip(reader, words);
    else if (tb_equal(module, "build"))
        follow_build_module(reader, words);
    else if (module && module[0] != '-')
        follow_file(reader, words);
    else
        recognise_source(reader, ".");
}

/* pip is a script whose first line names its Python, or a shim that stands beside one. */
const char *pip_python(struct reader *reader, const char *name)
{
    const char *pip = find_command(reader, name), *python = pip ? script_python(reader, pip) : NULL;

    if (python || !pip)
        return python;
    return find_program(reader,
                        TEXT(reader, "%s/python%s", parent_folder(reader, pip), tb_after(tb_basename(pip), "pip")));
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
    struct tb_command *command = &reader->facts->command;
    const char *name = tb_basename(words[0]), *pip_version = tb_after(name, "pip");

    if (is_python(name)) {
        follow_python(reader, words);
    } else if (pip_version && !pip_version[strspn(pip_version, "0123456789.")]) {
        command->python = reader_keep(reader, pip_python(reader, words[0]));
        follow_pip(reader, words);
    } else if (tb_equal(name, "uv") && tb_equal(words[1], "pip")) {
        follow_pip(reader, words + 1);
    } else if (name != words[0] && tb_after(read_script(reader, absolute_path(reader, words[0])), "#!")) {
        command->python = reader_keep(reader, script_python(reader, absolute_path(reader, words[0])));
        follow_file(reader, words);
    } else {
        recognise_source(reader, ".");
    }
}

static void follow(struct reader *reader, char *const *words)
{
    bool is_inline = false;
    char *const *script = find_script(words, &is_inline);
    TB_CLEANUP(tb_strv_done) struct tb_strv plain = {0};

    if (!script) {
        follow_program(reader, words);
    } else if (!is_inline) {
        follow_file(reader, script);
    } else if (match_first(reader, *script,
                           "\\`[[:alnum:]_./-]+ [[:alnum:]_./= -]*\\'")) { /* one command, with no quoting */
        tb_strv_split(&plain, *script, " ");
        follow_program(reader, plain.items + (tb_equal(plain.items[0], "exec") && plain.count > 1));
    } else {
        follow_script(reader, *script, NULL);
    }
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

void read_command(struct reader *reader, char *const *words)
{
    struct tb_command *command = &reader->facts->command;
    struct tb_wrapper wrapper;

    if (!words) {
        command->entry = TB_ENTRY_ASSUMED;
        command->python =
            reader_keep(reader, find_program(reader, find_program(reader, "python3") ? "python3" : "python"));
        recognise_source(reader, ".");
        return;
    }
    for (; tb_wrapper_split(words + command->start, &wrapper); command->start += wrapper.command)
        apply_wrapper(reader, words + command->start, &wrapper);
    follow(reader, words + command->start);
}
