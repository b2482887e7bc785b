/* Checks of the Python that the command runs. */
#include "../planner.h"

/* The newest Python that each release was made for, where the tree does not say. Each row holds from its release. */
static const struct {
    tb_version pytorch, python;
} newest_pythons[] = {
    {TB_V(0, 4), TB_V(3, 7)},   {TB_V(1, 4), TB_V(3, 8)},  {TB_V(1, 7), TB_V(3, 9)},
    {TB_V(1, 11), TB_V(3, 10)}, {TB_V(2, 0), TB_V(3, 11)}, {TB_V(2, 2), TB_V(3, 12)},
    {TB_V(2, 5), TB_V(3, 13)},  {TB_V(2, 9), TB_V(3, 14)}, {TB_V(2, 11), 0},
};

static const char *pip_command(struct planner *planner)
{
    return WORDS(planner, "%s -m pip", shell_word(planner, planner->facts->python.path));
}

static void check_version(struct planner *planner)
{
    const struct tb_source *source = &planner->facts->source;
    const struct tb_python *python = &planner->facts->python;
    const char *found = WORDS(planner, "%s is Python %s", python->path, LABEL(python->version));
    tb_version newest = source->max_python;

    for (size_t i = 0;
         !source->max_python && i < TB_COUNT(newest_pythons) && source->version >= newest_pythons[i].pytorch; i++)
        newest = newest_pythons[i].python;
    if (python->version < source->min_python)
        add_refusal(planner, "python-too-old",
                    WORDS(planner, "%s, and this tree requires %s or later", found, LABEL(source->min_python)),
                    WORDS(planner, "run the build with python%s or later, or check out an older PyTorch",
                          LABEL(TB_SERIES(source->min_python))));
    else if (newest && TB_SERIES(python->version) > newest)
        add_warning(planner, "python-newer-than-tree",
                    WORDS(planner, "%s, newer than PyTorch %s knows", found, LABEL(source->version)),
                    WORDS(planner, "if the build fails in torch/csrc, use python%s", LABEL(newest)));
}

static void check_modules(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;
    bool libtorch = facts->command.entry == TB_ENTRY_LIBTORCH;
    struct tb_buf modules = {0}, packages = {0};

    for (size_t i = 0; i < facts->python.missing.count; i++) {
        const char *module = facts->python.missing.items[i], *package = tb_vars_get(&facts->source.modules, module);

        if (!package || (libtorch && tb_is_one_of(module, "setuptools scikit_build_core")))
            continue;
        tb_buf_printf(&modules, "%s%s", modules.length > 0 ? ", " : "", module);
        tb_buf_printf(&packages, " %s", package);
    }
    if (modules.length > 0)
        (facts->command.syncs ? add_warning : add_refusal)(
            planner, "missing-modules",
            WORDS(planner, "this tree needs modules that %s lacks: %s", facts->python.path, modules.data),
            WORDS(planner, "`%s%s`", install_command(planner), packages.data));
    if (!libtorch && tb_strv_has(&facts->python.missing, "numpy") && given_setting(planner, "USE_NUMPY") != TB_OFF)
        add_warning(planner, "no-numpy",
                    "numpy is not installed, so this torch will not convert to or from NumPy arrays",
                    WORDS(planner, "`%s numpy`", install_command(planner)));
    tb_buf_done(&modules);
    tb_buf_done(&packages);
}

/* Outside a virtual environment pip falls back on the user's own folder. */
static void check_target(struct planner *planner)
{
    const struct tb_command *command = &planner->facts->command;
    const struct tb_python *python = &planner->facts->python;

    if (!python->unwritable || !command->installs || command->chooses_target || command->sudo)
        return;
    if (python->virtual || (command->entry == TB_ENTRY_SETUP_PY && !planner->facts->source.installs_with_pip))
        add_refusal(planner, "unwritable-install-target",
                    WORDS(planner, "you cannot write to %s, where the build would be installed", python->unwritable),
                    python->virtual
                        ? WORDS(planner, "`sudo chown -R \"$USER\" %s`", shell_word(planner, python->unwritable))
                        : "add --user, or use a virtual environment, or put sudo before the command");
}

void check_python(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;
    const struct tb_python *python = &facts->python;

    if (!python->path || !python->version)
        return;
    check_version(planner);
    if (!facts->command.isolated)
        check_modules(planner);
    check_target(planner);
    if (python->lacks_headers && facts->command.entry != TB_ENTRY_LIBTORCH)
        add_warning(planner, "no-python-headers", WORDS(planner, "%s has no Python.h", python->path),
                    WORDS(planner, "`sudo apt install python%s-dev`", LABEL(TB_SERIES(python->version))));
    if (python->other_pip && facts->command.entry != TB_ENTRY_PIP && facts->command.installer != TB_BY_UV &&
        !facts->command.nested)
        add_warning(planner, "foreign-pip",
                    WORDS(planner, "%s belongs to another Python than %s", python->other_pip, python->path),
                    WORDS(planner, "always install with `%s`", pip_command(planner)));
}
