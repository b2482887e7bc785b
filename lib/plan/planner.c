/* What every step uses: the build's environment, and the changes and findings of the plan. */
#include "planner.h"

#include <string.h>

static const char *const build_variables[] = {
    "USE_*",
    "NO_*",
    "WITH_*",
    "BUILD_*",
    "CMAKE_*",
    "TORCH_*",
    "PYTORCH_*",
    "CAFFE2_*",
    "ATEN_*",
    "CUDA*",
    "CUDNN_*",
    "NCCL_*",
    "NVCC_*",
    "ROCM_*",
    "MKL*",
    "CCACHE_*",
    "DISTCC_*",
    "*FLAGS",
    "*MAX_JOBS",
    "CC",
    "CXX",
    "CPATH",
    "BLAS",
    "DEBUG",
    "SKBUILD_*",
    "*LIBRARY_PATH",
    "*_INCLUDE_PATH",
    "PKG_CONFIG_PATH",
    "REL_WITH_DEB_INFO",
    "_GLIBCXX_USE_CXX11_ABI",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "NINJA_STATUS",
};

/* Names that the patterns above would take by accident. */
static const char *const other_variables[] = {"*TOKEN*",  "*SECRET*", "*PASS*",      "*CREDENTIAL*",
                                              "*_KEY",    "*_KEY_*",  "*_AUTH*",     "*_URL",
                                              "NO_PROXY", "NO_COLOR", "NO_AT_BRIDGE"};

bool tb_plan_is_build_variable(const struct tb_packages *packages, const char *name)
{
    const struct tb_strv *described = tb_packages_variables(packages);

    return (tb_matches_any(name, build_variables, TB_COUNT(build_variables)) ||
            tb_matches_any(name, (const char *const *)described->items, described->count)) &&
           !tb_matches_any(name, other_variables, TB_COUNT(other_variables));
}

void tb_plan_add_build_variables(const struct tb_packages *packages, struct tb_strv *chosen, const struct tb_strv *vars)
{
    for (size_t i = 0; i < vars->count; i++) {
        TB_AUTO_FREE char *name = tb_name_of(vars->items[i]);

        if (tb_is_assignment(vars->items[i]) && tb_plan_is_build_variable(packages, name))
            tb_env_put(chosen, vars->items[i]);
    }
}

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
    return tb_env_get_filled(&planner->facts->command.vars, name);
}

const char *planned_value(const struct planner *planner, const char *name)
{
    return tb_env_get_filled(&planner->plan->vars, name);
}

const char *cached_value(const struct planner *planner, const char *name)
{
    const struct tb_cache *cache = &planner->facts->cache;
    return tb_strv_has(&cache->hidden, name) ? NULL : tb_env_get_filled(&cache->entries, name);
}

bool script_sets(struct planner *planner, const char *name)
{
    const struct tb_command *command = &planner->facts->command;

    return command->entry == TB_ENTRY_SCRIPT && command->text && strstr(command->text, WORDS(planner, "%s=", name));
}

const char *with_words(struct planner *planner, const char *name, const char *words)
{
    const char *before = planned_value(planner, name);

    return before ? WORDS(planner, "%s %s", before, words) : words;
}

void tb_plan_add_change(struct tb_plan *plan, const char *name, const char *value, const char *reason)
{
    plan->changes = tb_resize(plan->changes, plan->change_count + 1, sizeof *plan->changes);
    plan->changes[plan->change_count++] = (struct tb_change){tb_strdup(name), tb_strdup(value), tb_strdup(reason)};
}

void force_value(struct planner *planner, const char *name, const char *value, const char *reason)
{
    struct tb_plan *plan = planner->plan;
    struct tb_change *last = plan->change_count > 0 ? &plan->changes[plan->change_count - 1] : NULL;

    /* Words that are added to a variable one after another are one change. */
    if (last && tb_equal(last->name, name)) {
        struct tb_change joined = {last->name, tb_strdup(value), tb_format("%s; %s", last->reason, reason)};

        free(last->value);
        free(last->reason);
        *last = joined;
    } else {
        tb_plan_add_change(plan, name, value, reason);
    }
    tb_env_set(&planner->plan->vars, name, value);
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
        (struct tb_finding){level, tb_strdup(kind), tb_strdup(text), tb_remedy_read(TB_PROPOSER_PREFLIGHT, remedy)};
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
    bool certain = entry != TB_ENTRY_UNKNOWN && entry != TB_ENTRY_SCRIPT && planner->facts->source.path;

    tb_plan_add_finding(planner->plan, certain ? TB_REFUSAL : TB_WARNING, kind, text, remedy);
}

void refuse_pytorch(struct planner *planner, const char *kind, const char *text, const char *remedy)
{
    (builds_pytorch(planner) ? add_refusal : add_warning)(planner, kind, text, remedy);
}

bool builds_pytorch(const struct planner *planner)
{
    return planner->facts->source.project == TB_PROJECT_PYTORCH;
}

bool is_cuda_switched_off(const struct planner *planner)
{
    const struct tb_strv *settings = &planner->facts->command.settings;

    for (size_t i = 0; i < settings->count; i++) {
        TB_AUTO_FREE char *name = tb_name_of(settings->items[i]);
        bool is_switch = builds_pytorch(planner) ? tb_is_one_of(name, "USE_CUDA -DUSE_CUDA")
                                                 : tb_ends_with(name, "CUDA") || tb_ends_with(name, "_GPU");

        if (is_switch && tb_same_setting(tb_env_get(settings, name), "0"))
            return true;
    }
    return false;
}

const struct tb_python *build_python(const struct planner *planner)
{
    return planner->facts->python.path ? &planner->facts->python : &planner->facts->script_python;
}

const char *install_command(struct planner *planner)
{
    const char *python = shell_word(planner, build_python(planner)->path);

    return WORDS(planner,
                 planner->facts->command.installer == TB_BY_UV ? "uv pip install --python %s" : "%s -m pip install",
                 python);
}

bool tb_plan_refuses(const struct tb_plan *plan)
{
    for (size_t i = 0; i < plan->finding_count; i++)
        if (plan->findings[i].level == TB_REFUSAL)
            return true;
    return false;
}

void tb_plan_done(struct tb_plan *plan)
{
    for (size_t i = 0; i < plan->change_count; i++) {
        free(plan->changes[i].name);
        free(plan->changes[i].value);
        free(plan->changes[i].reason);
    }
    for (size_t i = 0; i < plan->finding_count; i++) {
        free(plan->findings[i].kind);
        free(plan->findings[i].text);
        tb_remedy_done(&plan->findings[i].remedy);
    }
    for (size_t i = 0; i < plan->expectation_count; i++) {
        free(plan->expectations[i].package);
        free(plan->expectations[i].tree);
        free(plan->expectations[i].modules);
        free(plan->expectations[i].switch_advice);
    }
    for (size_t i = 0; i < plan->command_change_count; i++) {
        free(plan->command_changes[i].text);
        free(plan->command_changes[i].reason);
    }
    free(plan->command_changes);
    tb_shaping_done(&plan->shaping);
    free(plan->expectations);
    free(plan->package);
    free(plan->changes);
    free(plan->findings);
    free(plan->stale_cache);
    tb_strv_done(&plan->facts);
    tb_strv_done(&plan->vars);
    tb_strv_done(&plan->list_key);
    tb_strv_done(&plan->asked);
    tb_strv_done(&plan->constraints);
    tb_strv_done(&plan->replacement);
    *plan = (struct tb_plan){0};
}
