/* What the installer will do with a package: where it builds it, with which torch, and whether it builds at all. */
#include "../planner.h"

static const char *advise_no_isolation(struct planner *planner, const struct part *part)
{
    const struct tb_command *command = &planner->facts->command;

    if (command->installer == TB_BY_POETRY)
        return WORDS(planner, "Poetry always isolates, so install %s with: poetry run pip install --no-build-isolation",
                     part->name);
    if (command->installer == TB_BY_UV && command->syncs)
        return WORDS(planner, "install torch first, and add --no-build-isolation-package %s", part->name);
    return command->installer == TB_BY_BUILD ? "add --no-isolation" : "add --no-build-isolation";
}

static void check_torch_is_seen(struct planner *planner, const struct part *part)
{
    const struct tb_facts *facts = planner->facts;

    if (part->requirement->isolated)
        part_finding(planner, part, TB_WARNING, "isolated-extension",
                     WORDS(planner,
                           "an isolated build of %s does not see the installed torch: it fails, or fetches another",
                           part->name),
                     advise_no_isolation(planner, part));
    else if (tb_strv_has(&facts->python.missing, "torch") && !facts->command.syncs)
        part_finding(planner, part, TB_WARNING, "no-torch",
                     WORDS(planner, "an extension is built against torch, which %s lacks", facts->python.path),
                     facts->command.brings_torch
                         ? "install torch first, with a command of its own: nothing is installed until all is built"
                         : "install torch first, or run the build with the Python that has it");
}

/* It must be on PATH: a copy in an environment that is not activated is not found. */
static void check_ninja(struct planner *planner, const struct part *part)
{
    const struct tb_facts *facts = planner->facts;
    const char *python = facts->python.path;

    if (facts->tools.has_ninja || part->requirement->isolated || !python || facts->command.syncs)
        return;
    part_finding(
        planner, part, TB_WARNING, "no-ninja",
        "there is no ninja on PATH, so torch's builder will compile one file at a time",
        facts->python.has_own_ninja
            ? WORDS(planner, "`export PATH=%s:\"$PATH\"`",
                    shell_word(planner, WORDS(planner, "%.*s", (int)(tb_basename(python) - python - 1), python)))
            : WORDS(planner, "`%s ninja`", install_command(planner)));
}

static const char *advise_clearing_cache(struct planner *planner, const struct part *part)
{
    if (planner->facts->command.installer == TB_BY_UV)
        return WORDS(planner, "`uv cache clean %s`", part->name);

    char *pattern = tb_strdup(part->name);
    for (char *letter = pattern; *letter; letter++)
        *letter = *letter == '-' ? '_' : *letter;
    return WORDS(planner, "`%s -m pip cache remove %s`", shell_word(planner, planner->facts->python.path),
                 planner_hold(planner, pattern));
}

static void check_cached_wheel(struct planner *planner, const struct part *part)
{
    const struct tb_requirement *requirement = part->requirement;
    bool is_wrong = requirement->cached_for_cpu && part_uses(part, "cuda") &&
                    (part->cuda == CUDA_BUILT || part->cuda == CUDA_LEFT_OUT);

    if (requirement->cached_wheel)
        part_finding(
            planner, part, is_wrong ? TB_WARNING : TB_HINT, "cached-wheel",
            WORDS(planner, "%s's cache has %s from an earlier build%s; it may be taken again, whatever the variables",
                  planner->facts->command.installer == TB_BY_UV ? "uv" : "pip", tb_basename(requirement->cached_wheel),
                  requirement->cached_for_cpu ? " for the CPU only" : ""),
            advise_clearing_cache(planner, part));
}

void check_installer(struct planner *planner, const struct part *part)
{
    const struct tb_command *command = &planner->facts->command;

    if (part->idle && !command->syncs && planner->part_count == 1 && !part->requirement->prebuilt)
        add_hint(planner, "already-installed",
                 WORDS(planner, "%s %s is installed, so nothing will be built, whatever the variables", part->name,
                       part->requirement->installed),
                 "to build it again, uninstall it first");
    if (part_uses(part, "torch"))
        check_torch_is_seen(planner, part);
    if (part_uses(part, "ninja"))
        check_ninja(planner, part);
    check_cached_wheel(planner, part);
}

static const struct part *first_using(const struct planner *planner, const char *word, const struct part *but)
{
    for (size_t i = 0; i < planner->part_count; i++)
        if (!planner->parts[i].idle && &planner->parts[i] != but && part_uses(&planner->parts[i], word))
            return &planner->parts[i];
    return NULL;
}

/* pip isolates all of a command's builds, or none. */
static void check_company(struct planner *planner)
{
    const struct part *pinning = first_using(planner, "own-torch", NULL);
    const struct part *other = pinning ? pinning : first_using(planner, "isolation", NULL);
    const struct part *extension = first_using(planner, "torch", other);

    if (!extension || !other ||
        (!pinning &&
         (other->requirement->isolated != extension->requirement->isolated || planner->facts->command.syncs)))
        return;
    add_warning(
        planner, "package-conflict",
        WORDS(planner, "%s is built against the installed torch, without isolation, and %s %s", extension->name,
              other->name,
              pinning ? "pins a torch of its own, which may replace it" : "expects isolation to fetch its build tools"),
        WORDS(planner, "install %s first, and then %s with a command of its own", other->name, extension->name));
}

void check_installation(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;

    /* uv builds what it fetches in its cache, but a backend for CMake makes a temporary folder of its own. */
    bool in_cache =
        facts->command.installer == TB_BY_UV && !facts->source.path && !first_using(planner, "isolation", NULL);

    check_company(planner);
    if (facts->source.folder_in_ram && !in_cache)
        add_warning(planner, "build-folder-in-ram",
                    WORDS(planner, "the build's folder will be in %s, which is kept in the memory that its jobs need",
                          facts->source.folder_in_ram),
                    "`export TMPDIR=/var/tmp`");
}
