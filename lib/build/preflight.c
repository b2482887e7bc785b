#include "tbuild/build.h"

#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

void tb_add_with_vars(struct tb_strv *words, char *const *command, size_t start, const struct tb_strv *assignments)
{
    for (size_t i = 0; i < start; i++)
        tb_strv_add(words, command[i]);
    if (assignments->count > 0)
        tb_strv_add(words, "env");
    tb_strv_add_all(words, assignments->items);
    tb_strv_add_all(words, command + start);
}

/* A run's command still has a sudo only when tbuild could not run under it. Variables cannot be given to that one,
 * since it logs its arguments, and may not run env either. */
static bool sudo_is_strict(const struct tb_preflight *preflight)
{
    struct tb_prefix prefix;

    for (char **argv = preflight->typed.items; tb_prefix_split(argv, &prefix); argv += prefix.command)
        if (prefix.kind == TB_PREFIX_SUDO && prefix.clears_vars)
            return !preflight->inspecting;
    return false;
}

/* What the command must be given in words, since a prefix would drop or overwrite it. */
static void find_inner_vars(const struct tb_preflight *preflight, const struct tb_strv *inherited,
                            struct tb_strv *inner)
{
    const struct tb_command *command = &preflight->facts.command;
    const struct tb_plan *plan = &preflight->plan;

    if (command->start == 0 || command->sudo)
        return;
    for (size_t i = 0; i < plan->change_count; i++) {
        const char *name = plan->changes[i].name;

        if (command->clears_vars || tb_env_get(&preflight->fixes.set, name) ||
            !tb_equal(tb_env_get(inherited, name), tb_env_get(&command->vars, name)))
            tb_env_set(inner, name, plan->changes[i].value);
    }
}

static void compose(struct tb_preflight *preflight, const struct tb_strv *inherited)
{
    const struct tb_plan *plan = &preflight->plan;
    size_t start = preflight->facts.command.start;
    TB_CLEANUP(tb_strv_done) struct tb_strv inner = {0}, words = {0};

    tb_strv_add_all(&preflight->vars, inherited->items);
    for (size_t i = 0; i < plan->change_count; i++)
        tb_env_set(&preflight->vars, plan->changes[i].name, plan->changes[i].value);
    for (size_t i = 0; i < (plan->replacement.count > 0 ? start : preflight->typed.count); i++)
        tb_strv_add(&words, preflight->typed.items[i]);
    tb_strv_add_all(&words, plan->replacement.items);
    tb_wheel_cache_redirect(&preflight->wheel_cache, &words);
    find_inner_vars(preflight, inherited, &inner);
    if (words.count > 0)
        tb_add_with_vars(&preflight->command, words.items, start, &inner);
}

static void drop_plan(struct tb_preflight *preflight)
{
    if (preflight->constraints_file)
        unlink(preflight->constraints_file);
    free(preflight->constraints_file);
    preflight->constraints_file = NULL;
    tb_facts_done(&preflight->facts);
    tb_facts_done(&preflight->around);
    tb_plan_done(&preflight->plan);
    free(preflight->object_cache);
    preflight->object_cache = NULL;
    free(preflight->wheel_cache.shared);
    free(preflight->wheel_cache.own);
    preflight->wheel_cache = (struct tb_wheel_cache){0};
    tb_strv_done(&preflight->unplanned);
    tb_strv_done(&preflight->command);
    tb_strv_done(&preflight->vars);
}

static void read_facts(const struct tb_preflight *preflight, struct tb_facts *facts)
{
    const struct tb_options *options = preflight->options;
    TB_CLEANUP(tb_strv_done) struct tb_strv inherited = {0};
    struct tb_signature *signatures = tb_packages_signatures(preflight->packages);
    /* A build that has a name is likely to be compared with its other runs. */
    struct tb_facts_query query = {.command = preflight->typed.items,
                                   .vars = &inherited,
                                   .overrides = preflight->fixes.set.items,
                                   .sysroot = options->sysroot,
                                   .signatures = signatures,
                                   .probing =
                                       preflight->inspecting || options->name ? TB_PROBE_ALWAYS : TB_PROBE_FOR_TORCH};

    tb_strv_add_all(&inherited, environ);
    tb_facts_read(facts, &query);
    free(signatures);
}

/* Which Python a script installs for is not known, but most often it is this one. */
static void read_around(const struct tb_preflight *preflight, struct tb_facts *facts)
{
    tb_facts_read(facts, &(struct tb_facts_query){(char *[]){(char *)"python3", NULL}, &preflight->facts.command.vars,
                                                  .sysroot = preflight->options->sysroot, .probing = TB_PROBE_ALWAYS});
}

void tb_preflight_make_plan(struct tb_preflight *preflight)
{
    const struct tb_options *options = preflight->options;
    TB_CLEANUP(tb_strv_done) struct tb_strv inherited = {0};
    struct tb_plan_request request = {.packages = preflight->packages,
                                      .no_env = options->no_env || sudo_is_strict(preflight),
                                      .gated = !options->no_gate,
                                      .fix = options->fix,
                                      .memory_kib = options->memory_kib,
                                      .fixes = &preflight->fixes};

    drop_plan(preflight);
    tb_strv_add_all(&inherited, environ);
    read_facts(preflight, &preflight->facts);
    if (!preflight->inspecting && preflight->facts.command.entry == TB_ENTRY_SCRIPT &&
        preflight->facts.command.installer != TB_BY_OTHER)
        read_around(preflight, &preflight->around);
    tb_plan_make(&preflight->plan, &preflight->facts, &request);
    tb_object_cache_choose(preflight, &request);
    if (!preflight->inspecting)
        tb_wheel_cache_choose(preflight);
    compose(preflight, &inherited);
    tb_preflight_constrain(preflight);
}

void tb_preflight_review_install(struct tb_preflight *preflight, struct tb_run_result *result)
{
    const struct tb_facts *before = &preflight->facts;
    TB_CLEANUP(tb_facts_done) struct tb_facts after = {0};

    if (preflight->around.python.has_torch) {
        read_around(preflight, &after);
        if (after.python.path)
            tb_note_replacement(&preflight->around, &after, result);
        return;
    }
    bool may_replace_torch = before->python.has_torch && (before->command.installs || before->command.syncs);
    if (may_replace_torch || (before->python.path && before->command.installs && result->outcome == TB_OK))
        read_facts(preflight, &after);
    if (after.python.path)
        tb_note_install(preflight, &after, result);
}

/* A package that the installer fetches has nothing to do with the checkout that the command runs in. */
static void read_origin(struct tb_preflight *preflight)
{
    const struct tb_source *source = &preflight->facts.source;
    struct utsname system;

    if (uname(&system) == 0)
        tb_env_set(&preflight->origin, "host", system.nodename);
    if (source->path || source->project == TB_PROJECT_OTHER)
        tb_read_revision(preflight->tree, &preflight->vars, &preflight->origin);
}

void tb_preflight_init(struct tb_preflight *preflight, const struct tb_options *options,
                       const struct tb_packages *packages, bool inspecting)
{
    const struct tb_facts *facts = &preflight->facts;

    *preflight = (struct tb_preflight){.options = options, .packages = packages, .inspecting = inspecting, .lock = -1};
    tb_strv_add_all(&preflight->typed, options->command.items);
    tb_preflight_make_plan(preflight);
    preflight->tree = tb_strdup(facts->source.path ? facts->source.path : facts->command.directory);
    read_origin(preflight);
}

void tb_preflight_done(struct tb_preflight *preflight)
{
    if (preflight->lock >= 0)
        close(preflight->lock);
    drop_plan(preflight);
    tb_strv_done(&preflight->typed);
    tb_strv_done(&preflight->origin);
    tb_action_done(&preflight->fixes);
    tb_strv_done(&preflight->repairs);
    tb_strv_done(&preflight->configured);
    free(preflight->tree);
    free(preflight->resume);
    free(preflight->redo);
}

void tb_preflight_describe(const struct tb_preflight *preflight, struct tb_run_result *result)
{
    const struct tb_plan *plan = &preflight->plan;
    enum tb_level highest = preflight->options->force ? TB_WARNING : TB_REFUSAL;

    result->planned = true;
    tb_strv_done(&result->facts);
    tb_strv_done(&result->repairs);
    tb_plan_done(&result->plan);
    tb_facts_list(&preflight->facts, &result->facts);
    tb_strv_add_all(&result->facts, plan->facts.items);
    tb_strv_add_all(&result->facts, preflight->origin.items);
    tb_strv_add_all(&result->repairs, preflight->repairs.items);
    tb_plan_add_build_variables(preflight->packages, &result->plan.vars, &plan->vars);
    for (size_t i = 0; i < plan->change_count; i++)
        tb_plan_add_change(&result->plan, plan->changes[i].name, plan->changes[i].value, plan->changes[i].reason);
    for (size_t i = 0; i < plan->command_change_count; i++)
        tb_plan_add_command_change(&result->plan, plan->command_changes[i].text, plan->command_changes[i].reason);
    for (size_t i = 0; i < plan->finding_count; i++) {
        TB_AUTO_FREE char *remedy = tb_remedy_words(&plan->findings[i].remedy, "`");

        tb_plan_add_finding(&result->plan, TB_MIN(plan->findings[i].level, highest), plan->findings[i].kind,
                            plan->findings[i].text, remedy);
    }
}

bool tb_preflight_refuses(const struct tb_preflight *preflight)
{
    return !preflight->options->force && tb_plan_refuses(&preflight->plan);
}

bool tb_preflight_is_pytorch(const struct tb_preflight *preflight)
{
    const struct tb_facts *facts = &preflight->facts;

    return facts->source.project == TB_PROJECT_PYTORCH && facts->command.entry != TB_ENTRY_UNKNOWN &&
           facts->command.entry != TB_ENTRY_SCRIPT;
}
