/* Checks of the tree itself: the command, CMake, submodules, rights and room. */
#include "../planner.h"

enum {
    /* Well below the objects and libraries of the smallest build, with no CUDA and no tests. */
    HOPELESS_DISK_KIB = 512 << 10,
    AMPLE_DISK_KIB = 10 << 20,
    SUBMODULES_NAMED = 3,
};

static void add_replacement(struct planner *planner, struct tb_strv *words)
{
    const struct tb_facts *facts = planner->facts;
    const struct tb_command *command = &facts->command;

    tb_strv_add(words, command->python ? command->python : "python3");
    tb_strv_split(
        words, command->installs ? "-m pip install --no-build-isolation -v" : "-m build --wheel --no-isolation", " ");
    if (command->editable)
        tb_strv_add(words, "-e");
    tb_strv_add(words, tb_equal(facts->source.path, command->directory) ? "." : facts->source.path);
}

static void check_command(struct planner *planner)
{
    const struct tb_source *source = &planner->facts->source;
    const struct tb_command *command = &planner->facts->command;
    bool forwarded = source->setup_py != TB_SETUP_PY_RETIRED && source->installs_with_pip && command->installs;
    struct tb_strv words = {0};
    struct tb_buf line = {0};

    if (command->entry != TB_ENTRY_SETUP_PY || (source->setup_py == TB_SETUP_PY_BUILDS && !forwarded))
        return;
    add_replacement(planner, &words);
    tb_buf_add_command(&line, words.items);

    const char *text =
        WORDS(planner, "this tree no longer takes setup.py %s", command->verb ? command->verb : "commands");
    if (forwarded && command->loses_options) {
        add_warning(planner, "setup-py-retired",
                    "this tree's setup.py hands over to pip, and drops options such as --user, --prefix and --cmake",
                    WORDS(planner, "give pip those that it has: `%s`", line.data));
    } else if (!forwarded && planner->request->fix && !command->chooses_target && !command->nested) {
        add_warning(planner, "setup-py-retired", WORDS(planner, "%s, so this runs instead: %s", text, line.data), NULL);
        tb_strv_add_all(&planner->plan->replacement, words.items);
    } else if (!forwarded) {
        add_refusal(planner, "setup-py-retired", text, WORDS(planner, "`%s`", line.data));
    }
    tb_strv_done(&words);
    tb_buf_done(&line);
}

static void check_cmake(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;
    tb_version cmake = facts->tools.cmake;
    const char *remedy = WORDS(
        planner, "install one, and put its folder (often ~/.local/bin) first on PATH: `%s -m pip install 'cmake>=%s'`",
        shell_word(planner, facts->command.python ? facts->command.python : "python3"),
        LABEL(TB_MAX(facts->source.min_cmake, TB_V(3, 5))));
    /* The build may then bring a CMake of its own, perhaps the newest. */
    bool own_cmake = facts->command.isolated ||
                     (facts->source.era == TB_ERA_SCIKIT && !tb_strv_has(&facts->python.missing, "cmake"));

    if (cmake >= TB_V(4, 0) || facts->command.isolated)
        offer_value(planner, "CMAKE_POLICY_VERSION_MINIMUM", "3.5", "CMake 4 rejects old submodules without it");
    if (own_cmake)
        return;
    if (!facts->tools.has_cmake)
        add_warning(planner, "no-cmake", "there is no cmake on PATH", remedy);
    else if (cmake && cmake < facts->source.min_cmake)
        add_refusal(planner, "cmake-too-old",
                    WORDS(planner, "CMake is %s, and this tree requires %s or later", LABEL(cmake),
                          LABEL(facts->source.min_cmake)),
                    remedy);
}

static const char *advise_submodules(struct planner *planner)
{
    const struct tb_source *source = &planner->facts->source;
    const char *update = "git submodule update --init --recursive";

    if (!source->is_checkout)
        return WORDS(planner,
                     "this is no git checkout, and archives leave submodules out: set USE_SYSTEM_LIBS=1 if the system "
                     "has those libraries, or clone PyTorch and run `%s`",
                     update);
    if (tb_equal(source->path, planner->facts->command.directory))
        return WORDS(planner, "`git submodule sync --recursive && %s`", update);
    return WORDS(planner, "`cd %s && git submodule sync --recursive && %s`", shell_word(planner, source->path), update);
}

static bool uses_system_libs(struct planner *planner)
{
    const struct tb_source *source = &planner->facts->source;
    const char *value = planned_value(planner, "USE_SYSTEM_LIBS");

    if (!value && source->era == TB_ERA_SCIKIT)
        value = cached_value(planner, "USE_SYSTEM_LIBS");
    return value && !(source->system_libs_is_switch && tb_setting_parse(value) == TB_OFF);
}

static void check_submodules(struct planner *planner)
{
    const struct tb_source *source = &planner->facts->source;
    const struct tb_strv *missing = &source->missing_submodules;
    struct tb_buf text = {0};

    if (missing->count == 0 || source->fetches_submodules || uses_system_libs(planner))
        return;
    tb_buf_puts(&text, "submodules are missing:");
    for (size_t i = 0; i < TB_MIN(missing->count, SUBMODULES_NAMED); i++)
        tb_buf_printf(&text, "%s %s", i > 0 ? "," : "", missing->items[i]);
    if (missing->count > SUBMODULES_NAMED)
        tb_buf_printf(&text, " and %zu more", missing->count - SUBMODULES_NAMED);

    bool certain = source->needs_missing_submodule && planner->facts->command.entry != TB_ENTRY_LIBTORCH;
    (certain ? add_refusal : add_warning)(planner, "missing-submodules", text.data, advise_submodules(planner));
    tb_buf_done(&text);
}

static void check_rights(struct planner *planner)
{
    const struct tb_source *source = &planner->facts->source;

    if (source->unwritable && !planner->facts->command.sudo)
        (builds_pytorch(planner) ? add_refusal : add_warning)(
            planner, "unwritable-build-folder", WORDS(planner, "you cannot write to %s", source->unwritable),
            WORDS(planner, "`sudo chown -R \"$USER\" %s && chmod -R u+w %s`", shell_word(planner, source->path),
                  shell_word(planner, source->path)));
}

/* How much more a tree that is partly built needs is unknown. */
static void check_disk(struct planner *planner)
{
    const struct tb_source *source = &planner->facts->source;
    bool fresh = !planner->facts->cache.path && !planner->facts->command.resets_cache;
    const char *room =
        WORDS(planner, "only %s is free for %s", tb_size_label(source->free_disk_kib).text, source->build_path);
    const char *remedy = "free some space, or move the tree to a larger disk";

    if (!source->knows_disk)
        return;
    if (fresh && source->free_disk_kib < HOPELESS_DISK_KIB)
        add_refusal(planner, "disk-too-small", WORDS(planner, "%s, and no build of PyTorch fits in that", room),
                    remedy);
    else if (source->free_disk_kib < (fresh ? AMPLE_DISK_KIB : HOPELESS_DISK_KIB))
        add_warning(planner, "disk-low", WORDS(planner, "%s, which the build may fill", room), remedy);
}

void check_tree(struct planner *planner)
{
    check_rights(planner);
    if (!builds_pytorch(planner))
        return;
    check_command(planner);
    check_cmake(planner);
    check_submodules(planner);
    check_disk(planner);
    if (planner->facts->source.era == TB_ERA_CMAKE_PY && given_value(planner, "CMAKE_INSTALL_PREFIX") &&
        !planner->facts->cache.path)
        add_warning(planner, "install-prefix", "setup.py stops when CMAKE_INSTALL_PREFIX is set",
                    "`unset CMAKE_INSTALL_PREFIX`");
}
