/* pip install and pip wheel. */
#include "command.h"

#define PIP_VALUE_OPTIONS                                                                                       \
    INSTALLER_VALUE_OPTIONS " --root -w --wheel-dir --log --src --platform --abi --implementation --proxy "     \
                            "--retries --timeout --exists-action --client-cert --upgrade-strategy --report "    \
                            "--progress-bar --root-user-action --use-feature --use-deprecated --global-option " \
                            "--install-option --build-option --resume-retries"

void read_install_arguments(struct reader *reader, const struct arguments *arguments, size_t first_operand)
{
    struct tb_command *command = &reader->facts->command;
    TB_CLEANUP(tb_strv_done) struct tb_strv editables = {0}, files = {0};

    command->entry = TB_ENTRY_PIP;
    command->editable = option_value(arguments, "-e --editable");
    command->installs_elsewhere |= option_value(arguments, TARGET_OPTIONS) != NULL;
    command->chooses_target |= command->installs_elsewhere || option_value(arguments, "--user");
    option_values(arguments, "--no-binary", &reader->no_binary);
    option_values(arguments, "--only-binary", &reader->only_binary);
    option_values(arguments, "--extra --group", &reader->groups);
    option_values(arguments, "-e --editable", &editables);
    option_values(arguments, "-r --requirement --requirements", &files);
    for (size_t i = 0; i < editables.count; i++) /* each is a folder, even without a slash */
        add_requirement(reader, has_file(reader, command->directory, editables.items[i])
                                    ? TEXT(reader, "./%s", editables.items[i])
                                    : editables.items[i]);
    for (size_t i = first_operand; i < arguments->operands.count; i++)
        add_requirement(reader, arguments->operands.items[i]);
    for (size_t i = 0; i < files.count; i++)
        add_requirements_file(reader, files.items[i]);
    if (!option_value(arguments, "--no-deps --no-dependencies"))
        add_dependencies(reader);
}

/* pip takes any start of an option's name that no other shares. */
static bool turns_isolation_off(struct reader *reader, const struct arguments *arguments)
{
    const char *value = command_variable(reader, "PIP_NO_BUILD_ISOLATION"); /* pip reads it backwards */

    for (size_t i = 0; i < arguments->options.count; i++)
        if (tb_after(arguments->options.items[i], "--no-bu"))
            return true;
    return option_value(arguments, "--no-use-pep517") || (value && tb_is_one_of(value, "0 false False no off"));
}

static void read_cache_folder(struct reader *reader, const struct arguments *arguments)
{
    const char *folder = option_value(arguments, "--cache-dir");

    if (option_value(arguments, "--no-cache-dir --no-cache") || command_variable(reader, "PIP_NO_CACHE_DIR"))
        return;
    folder = folder ? folder : command_variable(reader, "PIP_CACHE_DIR");
    reader->wheel_cache = folder ? TEXT(reader, "%s", absolute_path(reader, folder)) : user_cache_folder(reader, "pip");
}

void follow_pip(struct reader *reader, char *const *words)
{
    struct tb_command *command = &reader->facts->command;
    TB_CLEANUP(arguments_done) struct arguments arguments = {0};

    arguments_read(&arguments, words, PIP_VALUE_OPTIONS, SIZE_MAX);
    if (!tb_is_one_of(operand(&arguments, 0), "install wheel") || option_value(&arguments, "-h --help"))
        return;

    const char *python = option_value(&arguments, "--python"), *no_binary = command_variable(reader, "PIP_NO_BINARY");
    if (python)
        command->python = reader_keep(reader, named_python(reader, python));
    if (no_binary)
        tb_strv_add(&reader->no_binary, no_binary);
    command->installer = TB_BY_PIP;
    command->makes_wheel = tb_equal(operand(&arguments, 0), "wheel");
    command->installs = !command->makes_wheel && !option_value(&arguments, "--dry-run");
    command->installs_elsewhere = first_variable_set(reader, "PIP_TARGET PIP_PREFIX");
    command->chooses_target = command_variable(reader, "PIP_USER");
    command->isolated = !turns_isolation_off(reader, &arguments);
    command->reinstalls = option_value(&arguments, "-U --upgrade --force-reinstall --force -I --ignore-installed");
    reader->always_pep517 = option_value(&arguments, "--use-pep517 -C --config-settings");
    read_cache_folder(reader, &arguments);
    read_install_arguments(reader, &arguments, 1);
}
