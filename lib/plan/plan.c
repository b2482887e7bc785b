#include "planner.h"

#include <stdlib.h>
#include <string.h>

static const char *const level_names[] = {[TB_HINT] = "hint", [TB_WARNING] = "warning", [TB_REFUSAL] = "refusal"};

const char *planner_hold(struct planner *planner, char *text)
{
    tb_strv_take(&planner->scratch, text);
    return text;
}

const char *shell_word(struct planner *planner, const char *word)
{
    struct tb_buf text = {0};

    tb_buf_add_quoted(&text, word);
    return planner_hold(planner, tb_buf_take(&text));
}

const char *name_of(struct planner *planner, const char *assignment)
{
    return planner_hold(planner, tb_name_of(assignment));
}

const char *given_value(const struct planner *planner, const char *name)
{
    return tb_vars_get_filled(&planner->facts->command.vars, name);
}

const char *planned_value(const struct planner *planner, const char *name)
{
    return tb_vars_get_filled(&planner->plan->vars, name);
}

const char *cached_value(const struct planner *planner, const char *name)
{
    const struct tb_cache *cache = &planner->facts->cache;
    return tb_strv_has(&cache->hidden, name) ? NULL : tb_vars_get_filled(&cache->entries, name);
}

void force_value(struct planner *planner, const char *name, const char *value, const char *reason)
{
    struct tb_plan *plan = planner->plan;

    plan->changes = tb_resize(plan->changes, plan->change_count + 1, sizeof *plan->changes);
    plan->changes[plan->change_count++] = (struct tb_change){tb_strdup(name), tb_strdup(value), tb_strdup(reason)};
    tb_vars_set(&plan->vars, name, value);
}

bool adjust_value(struct planner *planner, const char *name, const char *value, const char *reason)
{
    if (!planner->request->no_env)
        force_value(planner, name, value, reason);
    return !planner->request->no_env;
}

bool offer_value(struct planner *planner, const char *name, const char *value, const char *reason)
{
    return !planned_value(planner, name) && adjust_value(planner, name, value, reason);
}

void tb_plan_add_finding(struct tb_plan *plan, enum tb_level level, const char *kind, const char *text,
                         const char *remedy)
{
    plan->findings = tb_resize(plan->findings, plan->finding_count + 1, sizeof *plan->findings);
    plan->findings[plan->finding_count++] =
        (struct tb_finding){level, kind, tb_strdup(text), remedy ? tb_strdup(remedy) : NULL};
}

void add_hint(struct planner *planner, const char *kind, const char *text, const char *remedy)
{
    tb_plan_add_finding(planner->plan, TB_HINT, kind, text, remedy);
}

void add_warning(struct planner *planner, const char *kind, const char *text, const char *remedy)
{
    tb_plan_add_finding(planner->plan, TB_WARNING, kind, text, remedy);
}

void add_refusal(struct planner *planner, const char *kind, const char *text, const char *remedy)
{
    enum tb_entry entry = planner->facts->command.entry;
    bool certain = entry != TB_ENTRY_UNKNOWN && entry != TB_ENTRY_SCRIPT;

    tb_plan_add_finding(planner->plan, certain ? TB_REFUSAL : TB_WARNING, kind, text, remedy);
}

bool builds_pytorch(const struct planner *planner)
{
    return planner->facts->source.project == TB_PROJECT_PYTORCH;
}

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

bool tb_plan_refuses(const struct tb_plan *plan)
{
    for (size_t i = 0; i < plan->finding_count; i++)
        if (plan->findings[i].level == TB_REFUSAL)
            return true;
    return false;
}

static json_t *variables_json(const struct tb_strv *vars)
{
    json_t *object = json_object();
    struct tb_strv chosen = {0};

    tb_plan_add_build_variables(&chosen, vars);
    for (size_t i = 0; i < chosen.count; i++) {
        char *equals = strchr(chosen.items[i], '=');

        *equals = '\0';
        json_object_set_new(object, chosen.items[i], tb_json_text(equals + 1));
    }
    tb_strv_done(&chosen);
    return object;
}

json_t *tb_plan_json(const struct tb_plan *plan, bool forced)
{
    json_t *changes = json_array(), *findings = json_array();

    for (size_t i = 0; i < plan->change_count; i++) {
        const struct tb_change *made = &plan->changes[i];

        json_array_append_new(changes, json_pack("{so so so}", "name", tb_json_text(made->name), "value",
                                                 tb_json_text(made->value), "reason", tb_json_text(made->reason)));
    }
    for (size_t i = 0; i < plan->finding_count; i++) {
        const struct tb_finding *found = &plan->findings[i];
        enum tb_level level = forced ? TB_MIN(found->level, TB_WARNING) : found->level;

        json_array_append_new(findings,
                              json_pack("{ss ss so so}", "level", level_names[level], "kind", found->kind, "text",
                                        tb_json_text(found->text), "remedy", tb_json_text(found->remedy)));
    }
    return json_pack("{so so so}", "changes", changes, "findings", findings, "variables", variables_json(&plan->vars));
}

void tb_plan_done(struct tb_plan *plan)
{
    for (size_t i = 0; i < plan->change_count; i++) {
        free(plan->changes[i].name);
        free(plan->changes[i].value);
        free(plan->changes[i].reason);
    }
    for (size_t i = 0; i < plan->finding_count; i++) {
        free(plan->findings[i].text);
        free(plan->findings[i].remedy);
    }
    free(plan->changes);
    free(plan->findings);
    free(plan->stale_cache);
    tb_strv_done(&plan->vars);
    tb_strv_done(&plan->asked);
    tb_strv_done(&plan->replacement);
    *plan = (struct tb_plan){0};
}
