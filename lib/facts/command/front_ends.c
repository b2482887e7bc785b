/* The smaller front ends: Poetry, conda run, spin and python -m build. */
#include "command.h"

#define POETRY_VALUE_OPTIONS                                                                                       \
    "-C --directory -P --project -E --extras --with --without --only -G --group --source --python -f --format -o " \
    "--output"

/* Poetry writes flash-attn@^2.7 and flash-attn@2.7.4. */
static const char *as_requirement(struct reader *reader, const char *word)
{
    const char *name = match_first(reader, word, "^([A-Za-z0-9._-]+(\\[.*\\])?)@([~^<>=0-9]|latest)");
    const char *pin = name ? match_first(reader, word, "@=*([0-9].*)") : NULL;

    return name ? TEXT(reader, "%s%s%s", name, pin ? "==" : ">=0", pin ? pin : "") : word;
}

char *const *follow_poetry(struct reader *reader, char *const *words)
{
    struct tb_command *command = &reader->facts->command;
    TB_CLEANUP(arguments_done) struct arguments arguments = {0};

    arguments_read(&arguments, words, POETRY_VALUE_OPTIONS, 1);

    const char *verb = operand(&arguments, 0);
    if (!tb_equal(verb, "run"))
        arguments_read(&arguments, arguments.rest, POETRY_VALUE_OPTIONS, SIZE_MAX);

    const char *directory = option_value(&arguments, "-C --directory"),
               *start = option_value(&arguments, "-P --project");
    if (directory)
        command->directory = reader_keep(reader, resolved_path(reader, directory));

    const char *project = nearest_folder_with(reader, start ? start : ".", "pyproject.toml");
    if (!tb_is_one_of(verb, "run install sync add update build") || option_value(&arguments, "-h --help"))
        return NULL;
    project = project ? project : command->directory;
    command->python = reader_keep(reader, enter_poetry_environment(reader, project));
    if (tb_equal(verb, "run"))
        return *arguments.rest ? arguments.rest : NULL;
    command->installer = TB_BY_POETRY;
    command->makes_wheel = tb_equal(verb, "build");
    command->entry = command->makes_wheel ? TB_ENTRY_BUILD : TB_ENTRY_PIP;
    command->installs = !command->makes_wheel && !option_value(&arguments, "--dry-run --lock");
    command->reinstalls = tb_equal(verb, "update");
    command->syncs = command->isolated = reader->always_pep517 = true;
    for (size_t i = 1; tb_equal(verb, "add") && i < arguments.operands.count; i++)
        add_requirement(reader, as_requirement(reader, arguments.operands.items[i]));
    if (!option_value(&arguments, "--no-root") && !tb_equal(verb, "add"))
        recognise_source(reader, project);
    if (command->makes_wheel)
        return NULL;
    option_values(&arguments, "-E --extras --with --only", &reader->groups);
    if (option_value(&arguments, "--all-extras"))
        tb_strv_add(&reader->groups, ":all:");
    tb_strv_add(&reader->projects, project);
    add_dependencies(reader);
    return NULL;
}

char *const *follow_conda(struct reader *reader, const char *program, char *const *words)
{
    TB_CLEANUP(arguments_done) struct arguments arguments = {0};

    arguments_read(&arguments, words, "-n --name -p --prefix --cwd -r --root-prefix -e --env -a --attach --label", 1);
    if (!tb_equal(operand(&arguments, 0), "run") || !*arguments.rest)
        return NULL;
    enter_conda_environment(reader, program, &arguments);

    const char *directory = option_value(&arguments, "--cwd");
    if (directory)
        reader->facts->command.directory = reader_keep(reader, resolved_path(reader, directory));
    return arguments.rest;
}

/* PyTorch's spin commands run pip without isolation. */
void follow_spin(struct reader *reader, char *const *words)
{
    struct tb_command *command = &reader->facts->command;

    if (words[0] && tb_is_one_of(words[0], "develop editable install") && !tb_equal(words[1], "--help")) {
        command->entry = TB_ENTRY_PIP;
        command->installs = true;
        command->editable = !tb_equal(words[0], "install");
    }
    recognise_source(reader, ".");
}

void follow_build_module(struct reader *reader, char *const *words)
{
    struct tb_command *command = &reader->facts->command;
    TB_CLEANUP(arguments_done) struct arguments arguments = {0};

    arguments_read(&arguments, words, "-o --outdir -C --config-setting --config-json --installer", SIZE_MAX);

    bool wheel = option_value(&arguments, "--wheel -w");
    if ((option_value(&arguments, "--sdist -s") && !wheel) || option_value(&arguments, "-h --help"))
        return;
    command->entry = TB_ENTRY_BUILD;
    command->installer = TB_BY_BUILD;
    command->makes_wheel = reader->always_pep517 = true;
    command->builds_from_sdist = !wheel;
    command->isolated = !option_value(&arguments, "--no-isolation -n");
    recognise_source(reader, arguments.operands.count > 0 ? operand(&arguments, 0) : ".");
}
