/* What a source and its torch say that they require, held against what is here. Compilers are in compiler.c. */
#include "planner.h"

#include <string.h>

/* A ceiling on a tool is mostly caution, and builds pass it daily. One on what the code is compiled against is not. */
#define COMPILED_AGAINST "torch numpy cython"
/* The system's copy of these serves as well as Python's. */
#define PROGRAMS "cmake ninja pip wheel"

static bool compares(struct planner *planner, const char *version, const char *relation, const char *bound)
{
    struct tb_strv values = {(char *[]){(char *)WORDS(planner, "version=%s", version), NULL}, 1};

    return tb_condition_holds(WORDS(planner, "version %s %s", relation, bound), &values);
}

enum fit { FITS, TOO_NEW, TOO_OLD };

/* Conditions compare only as many numbers as the bound has, which errs towards fitting. */
static enum fit judge_clause(struct planner *planner, const char *version, const char *clause)
{
    const char *digits = clause + strspn(clause, "<>=!~ "), *relation = clause + strspn(clause, " ");
    const char *bound = WORDS(planner, "%.*s", (int)strspn(digits, "0123456789."), digits), *dot = strrchr(bound, '.');

    if (!*bound || *bound == '.')
        return FITS;
    if (*relation == '!')
        return strchr(clause, '*') && compares(planner, version, "=", bound) ? TOO_NEW : FITS;
    if (*relation == '<')
        return compares(planner, version, relation[1] == '=' ? "<=" : "<", bound) ? FITS : TOO_NEW;
    if (compares(planner, version, "<", bound))
        return TOO_OLD;
    if (*relation == '~' && dot)
        bound = WORDS(planner, "%.*s", (int)(dot - bound), bound);
    return *relation == '>' || compares(planner, version, "=", bound) ? FITS : TOO_NEW;
}

/* Takes a specifier of PEP 440, as ">=3.9,<3.13". */
static enum fit judge(struct planner *planner, const char *version, const char *specifier)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv clauses = {0};
    enum fit worst = FITS;

    tb_strv_split(&clauses, specifier, ",");
    for (size_t i = 0; i < clauses.count; i++) {
        enum fit fit = judge_clause(planner, version, clauses.items[i]);

        worst = TB_MAX(worst, fit);
    }
    return worst;
}

/* Only pip and Poetry hold a package to its ceiling. */
static void check_requires_python(struct planner *planner, const struct package *package)
{
    const struct tb_command *command = &planner->facts->command;
    const struct tb_python *python = build_python(planner);
    const char *wanted = package->requirement->requires_python;
    enum fit fit = wanted ? judge(planner, LABEL(python->version), wanted) : FITS;
    bool has_ceiling =
        command->installer == TB_BY_PIP || command->installer == TB_BY_POETRY || command->entry == TB_ENTRY_ASSUMED;

    if (fit == FITS || (fit == TOO_NEW && !has_ceiling) || strstr(command->text ?: "", "--ignore-requires-python"))
        return;
    package_finding(planner, package, TB_WARNING, fit == TOO_OLD ? "python-too-old" : "python-too-new",
                    WORDS(planner, "%s is Python %s, and %s requires %s", python->path, LABEL(python->version),
                          package->name, wanted),
                    WORDS(planner, "build it with a Python of that range, or use %s release of it",
                          fit == TOO_OLD ? "an older" : "a later"));
}

bool builds_with_installed(const struct planner *planner, const struct package *package)
{
    const struct tb_command *command = &planner->facts->command;

    if (command->entry == TB_ENTRY_SCRIPT)
        return command->script_builds_first && (package->requirement->tree || builds_pytorch(planner));
    if (command->entry == TB_ENTRY_UNKNOWN || command->syncs)
        return false;
    if (builds_pytorch(planner))
        return !command->isolated;
    return !package->requirement->isolated &&
           !(command->entry == TB_ENTRY_ASSUMED && package_uses(package, "isolation"));
}

/* A torch is never replaced by one line of advice, since it may be the only one for this board. */
static const char *advise_requirement(struct planner *planner, const struct package *package, const char *name,
                                      const char *requirement)
{
    if (tb_equal(name, "torch"))
        return WORDS(planner, "use a release of %s that was made for this torch, or install such a torch first",
                     package->name);
    return WORDS(planner, "`%s %s`", install_command(planner), shell_word(planner, requirement));
}

/* `python -m build` checks the whole list first. Under pip nothing does, and what is missing may never be used. */
static void check_build_requirement(struct planner *planner, const struct package *package, const char *requirement)
{
    const struct tb_command *command = &planner->facts->command;
    const char *specifier = requirement + strcspn(requirement, "<>=!~");
    const char *name = WORDS(planner, "%.*s", (int)(specifier - requirement), requirement);
    const char *version = tb_env_get(&build_python(planner)->versions, name);
    bool is_checked = command->installer == TB_BY_BUILD && !command->skips_requirements;
    enum fit fit = version ? judge(planner, version, specifier) : FITS;

    if (is_checked
            ? version && fit == FITS
            : fit == FITS || tb_is_one_of(name, PROGRAMS) || (fit == TOO_NEW && !tb_is_one_of(name, COMPILED_AGAINST)))
        return;
    package_finding(planner, package, TB_WARNING, "build-requirement",
                    WORDS(planner, "%s requires %s to build, and %s has %s", package->name, requirement,
                          build_python(planner)->path, version ?: "none"),
                    advise_requirement(planner, package, name, requirement));
}

static void check_package(struct planner *planner, const struct package *package)
{
    const char *listed = package->requirement->build_requires;
    TB_CLEANUP(tb_strv_done) struct tb_strv requirements = {0};

    check_requires_python(planner, package);
    if (builds_with_installed(planner, package))
        tb_strv_split(&requirements, (builds_pytorch(planner) ? planner->facts->source.build_requires : listed) ?: "",
                      " ");
    for (size_t i = 0; i < requirements.count; i++)
        if (!strchr(requirements.items[i], ';'))
            check_build_requirement(planner, package, requirements.items[i]);
}

bool includes_torch(const struct planner *planner)
{
    for (const struct package *package = planner->packages; package < planner->packages + planner->package_count;
         package++) {
        const char *source = package->requirement->source ?: "";
        /* The headers of the stable ABI have no such floors. */
        bool is_stable = strstr(source, "TORCH_TARGET_VERSION") || strstr(source, "TORCH_STABLE_ONLY");

        if (!package->installed && !is_stable && !package_lacks_torch_code(package) &&
            builds_with_installed(planner, package) && package_uses(package, "torch") &&
            (package_uses(package, "ninja") || package_uses(package, "cuda")))
            return true;
    }
    return planner->facts->cmake.finds_torch;
}

/* torch's builder asks only for its own major version of CUDA. Its files for CMake have a floor. */
static void check_cmake_project(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;
    const struct tb_torch_needs *torch = &facts->torch_needs;
    tb_version floor = TB_SERIES(facts->cmake.finds_torch ? torch->min_cuda : facts->source.min_cuda);

    if (facts->toolkit.version && facts->toolkit.version < floor && !facts->toolkit.is_doubtful &&
        (facts->cmake.finds_torch || !is_cuda_switched_off(planner)))
        add_warning(planner, "cuda-too-old",
                    WORDS(planner, "this PyTorch requires CUDA %s or later, and the toolkit is %s", LABEL(floor),
                          LABEL(facts->toolkit.version)),
                    "use an older PyTorch, or give cmake a newer nvcc in -DCMAKE_CUDA_COMPILER");
    if (facts->cmake.finds_torch && facts->cmake.standard && facts->cmake.standard < torch->standard &&
        !torch->raises_standard)
        add_warning(planner, "old-cxx-standard",
                    WORDS(planner, "this project asks for C++%u, and the headers of its torch require C++%u",
                          facts->cmake.standard, torch->standard),
                    WORDS(planner, "change %u to %u in its CMakeLists.txt", facts->cmake.standard, torch->standard));
}

/* uv and Poetry may choose another Python to suit them, and a setup.py asks for none. */
static void check_other_packages(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;

    if (facts->command.entry != TB_ENTRY_PIP || facts->command.installer != TB_BY_PIP)
        return;
    for (size_t i = 0; i < facts->other_count; i++) {
        struct package package;

        package_init(&package, planner, &facts->others[i]);
        check_requires_python(planner, &package);
        package_done(&package);
    }
}

void check_stated(struct planner *planner)
{
    bool knows_python = build_python(planner)->version && planner->facts->command.entry != TB_ENTRY_UNKNOWN;

    for (size_t i = 0; i < planner->package_count && knows_python; i++)
        check_package(planner, &planner->packages[i]);
    if (knows_python)
        check_other_packages(planner);
    if (planner->facts->cmake.path && !builds_pytorch(planner))
        check_cmake_project(planner);
}
