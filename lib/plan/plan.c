/* The order of the steps, and the packages that they are taken for. */
#include "planner.h"

#include <string.h>

static bool comes_as_wheel(const struct planner *planner, const struct package *package)
{
    const struct tb_requirement *requirement = package->requirement;
    bool meant_to_compile =
        requirement->no_binary || (!requirement->isolated && planner->facts->requirement_count == 1);

    return requirement->via == TB_VIA_INDEX &&
           (requirement->only_binary || (tb_equal(package_value(package, TB_KEY_WHEELS), "only") && !meant_to_compile));
}

static bool is_installed(const struct planner *planner, const struct package *package)
{
    const struct tb_requirement *wanted = package->requirement;
    const struct tb_command *command = &planner->facts->command;

    if (wanted->via != TB_VIA_INDEX || !wanted->installed || wanted->has_bounds ||
        !(command->installs || command->syncs) || command->reinstalls || command->installs_elsewhere)
        return false;
    return !wanted->version || tb_equal(wanted->version, wanted->installed);
}

/* A package that is installed already keeps its variables, since a lock file may call for another version. */
static void add_package(struct planner *planner, const struct tb_requirement *requirement)
{
    struct package *package = &planner->packages[planner->package_count];

    package_init(package, planner, requirement);
    if (comes_as_wheel(planner, package)) {
        package_done(package);
        return;
    }
    planner->package_count++;
    package->installed = is_installed(planner, package);
    planner->compiles |= !package->installed;
    planner->understood |= !package->installed && !requirement->guessed;
}

/* Defaults come before the old cache's options, and each gives way where that cache holds a choice that works. */
static void plan_pytorch(struct planner *planner)
{
    static const struct tb_requirement tree = {.name = "PyTorch", .description = "pytorch-tree", .via = TB_VIA_TREE};
    struct package *pytorch = planner->packages;

    add_package(planner, &tree);
    choose_backend(planner, pytorch);
    choose_archs(planner, pytorch);
    judge_cache(planner);
    plan_switches(planner);
    plan_toolkit(planner);
    apply_description(planner, pytorch);
    plan_archs(planner, pytorch);
    plan_compiler(planner);
    carry_options(planner);
    plan_spellings(planner);
    add_expectation(planner, pytorch);
    note_list(planner, pytorch);
}

static void plan_extensions(struct planner *planner)
{
    for (size_t i = 0; i < planner->facts->requirement_count; i++)
        add_package(planner, &planner->facts->requirements[i]);
    plan_shaping(planner);
    for (size_t i = 0; i < planner->package_count; i++) {
        struct package *package = &planner->packages[i];

        choose_backend(planner, package);
        choose_archs(planner, package);
        plan_archs(planner, package);
        check_cuda(planner, package);
        apply_description(planner, package);
        note_list(planner, package);
        check_installer(planner, package);
        add_expectation(planner, package);
    }
    plan_toolkit(planner);
    if (planner->compiles)
        plan_compiler(planner);
}

static void plan_torch_build(struct planner *planner)
{
    planner->plan->package = tb_strdup_or_null(tb_facts_package(planner->facts));
    planner->packages = tb_alloc((planner->facts->requirement_count + 1) * sizeof *planner->packages);
    planner->rocm = chooses_rocm(planner);
    (builds_pytorch(planner) ? plan_pytorch : plan_extensions)(planner);
    plan_jobs(planner);
    if (!planner->compiles)
        return;
    check_installation(planner);
    check_tree(planner);
    check_python(planner);
}

/* It keeps its variables, but is told what its CMake project will not take. */
static void plan_other_build(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;

    plan_shaping(planner);
    check_cmake(planner);
    if ((builds_cuda(planner) || facts->cmake.finds_torch || facts->source.min_gcc) && !facts->command.changes_tools)
        plan_compiler(planner);
}

void tb_plan_make(struct tb_plan *plan, const struct tb_facts *facts, const struct tb_plan_request *request)
{
    struct planner planner = {.facts = facts, .request = request, .plan = plan};

    *plan = (struct tb_plan){0};
    tb_strv_add_all(&plan->vars, facts->command.vars.items);
    for (size_t i = 0; request->fixes && i < request->fixes->set.count; i++) {
        const char *fix = request->fixes->set.items[i];

        force_value(&planner, name_of(&planner, fix), strchr(fix, '=') + 1, "a remedy for an earlier attempt");
    }
    if (facts->command.unread_toml && facts->command.installer != TB_BY_OTHER)
        add_warning(
            &planner, "unread-toml",
            WORDS(&planner, "the plan leaves out a file that tbuild cannot read: %s", facts->command.unread_toml),
            NULL);

    size_t first = plan->finding_count;
    (facts->source.project != TB_PROJECT_OTHER ? plan_torch_build : plan_other_build)(&planner);
    set_other_goal(&planner);
    complete_key(&planner);
    check_stated(&planner);
    check_arch_lists(&planner);
    check_version_table(&planner);
    /* What rests on a guess that anything is compiled is only a hint. */
    for (size_t i = first; i < plan->finding_count && planner.compiles && !planner.understood; i++)
        plan->findings[i].level = TB_HINT;
    plan_torch(&planner);
    if (planner.compiles || facts->command.entry == TB_ENTRY_ASSUMED)
        check_machine(&planner);
    for (size_t i = 0; i < planner.package_count; i++)
        package_done(&planner.packages[i]);
    free(planner.packages);
    tb_strv_done(&planner.scratch);
}
