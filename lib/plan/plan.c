/* The order of the steps. */
#include "planner.h"

#include <string.h>

/* Defaults come before the old cache's options, and each gives way where that cache holds a choice that works. */
static void plan_torch_build(struct planner *planner)
{
    choose_archs(planner);
    if (builds_pytorch(planner)) {
        judge_cache(planner);
        plan_nccl(planner);
        plan_jetson(planner);
    }
    plan_toolkit(planner);
    plan_archs(planner);
    plan_compiler(planner);
    if (builds_pytorch(planner)) {
        carry_options(planner);
        plan_spellings(planner);
    }
    plan_jobs(planner);
    check_tree(planner);
    check_python(planner);
}

void tb_plan_make(struct tb_plan *plan, const struct tb_facts *facts, const struct tb_plan_request *request)
{
    struct planner planner = {.facts = facts, .request = request, .plan = plan};

    *plan = (struct tb_plan){0};
    tb_strv_add_all(&plan->vars, facts->command.vars.items);
    for (size_t i = 0; request->fixes && i < request->fixes->vars.count; i++) {
        const char *fix = request->fixes->vars.items[i];

        force_value(&planner, name_of(&planner, fix), strchr(fix, '=') + 1, "a remedy for an earlier attempt");
    }
    if (facts->source.project != TB_PROJECT_OTHER)
        plan_torch_build(&planner);
    if (facts->source.project != TB_PROJECT_OTHER || facts->command.entry == TB_ENTRY_ASSUMED)
        check_machine(&planner);
    tb_strv_done(&planner.scratch);
}
