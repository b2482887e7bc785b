/* One package of the command, as its description and the facts make it out. */
#include "planner.h"

#include <string.h>

static const char *const via_names[] = {
    [TB_VIA_INDEX] = "index", [TB_VIA_URL] = "url", [TB_VIA_ARCHIVE] = "archive", [TB_VIA_TREE] = "tree"};

static const char *flag(bool on)
{
    return on ? "true" : NULL;
}

static const char *toolkit_mismatch(const struct tb_facts *facts)
{
    tb_version toolkit = facts->toolkit.version, torch = TB_SERIES(facts->python.torch_cuda);

    if (!toolkit || !torch || toolkit == torch)
        return NULL;
    return TB_MAJOR(toolkit) == TB_MAJOR(torch) ? "minor" : "major";
}

static void add_variables(struct tb_strv *values, const struct tb_strv *vars)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf names = {0};

    for (size_t i = 0; i < vars->count; i++) {
        tb_strv_take(values, tb_format("$%s", vars->items[i]));
        tb_buf_printf(&names, "%.*s ", (int)strcspn(vars->items[i], "="), vars->items[i]);
    }
    tb_vars_set(values, "variables", names.data);
}

void part_init(struct part *part, struct planner *planner, const struct tb_requirement *requirement)
{
    const struct tb_facts *facts = planner->facts;
    struct tb_strv *values = &part->values;

    *part = (struct part){.requirement = requirement,
                          .package = tb_packages_find(planner->request->packages, requirement->description),
                          .name = requirement->name ? requirement->name : "this package"};
    tb_facts_list(facts, values);
    tb_strv_add_all(values, facts->command.defines.items);
    add_variables(values, &planner->plan->vars);
    tb_vars_set(values, "package", part->name);
    tb_vars_set(values, "from", via_names[requirement->via]);
    tb_vars_set(values, "version", requirement->version);
    tb_vars_set(values, "source", requirement->source);
    tb_vars_set(values, "arguments", facts->command.text);
    tb_vars_set(values, "isolated", flag(requirement->isolated));
    tb_vars_set(values, "begun", flag(requirement->tree && facts->source.has_build_folder));
    tb_vars_set(values, "guessed", flag(requirement->guessed));
    tb_vars_set(values, "gated", flag(planner->request->gated));
    tb_vars_set(values, "mismatch", toolkit_mismatch(facts));
}

void part_done(struct part *part)
{
    tb_strv_done(&part->values);
}

const char *part_value(const struct part *part, enum tb_key key)
{
    return tb_package_get(part->package, key, &part->values);
}

bool part_uses(const struct part *part, const char *word)
{
    return tb_package_uses(part->package, word, &part->values);
}

bool part_is_satisfied(const struct planner *planner, const struct part *part)
{
    const struct tb_requirement *wanted = part->requirement;
    const struct tb_command *command = &planner->facts->command;

    if (wanted->via != TB_VIA_INDEX || !wanted->installed || wanted->has_bounds ||
        !(command->installs || command->syncs) || command->reinstalls || command->installs_elsewhere)
        return false;
    return !wanted->version || tb_equal(wanted->version, wanted->installed);
}

/* A table may be out of date, and an installer may find a wheel. */
static bool is_certain(const struct part *part)
{
    return part->requirement->source && !part->requirement->conditional;
}

static const char *proviso(struct planner *planner, const struct part *part, enum tb_level level)
{
    const char *wheels = part_value(part, TB_KEY_WHEELS);
    bool may_take_wheel = wheels && tb_is_one_of(wheels, "only some") && !part->requirement->no_binary;

    if (part->requirement->guessed)
        return WORDS(planner, "if %s is an extension of torch: ", part->name);
    return may_take_wheel && level > TB_HINT ? "unless a ready wheel is found: " : "";
}

void part_finding(struct planner *planner, const struct part *part, enum tb_level level, const char *kind,
                  const char *text, const char *remedy)
{
    if (part->idle)
        return;
    text = WORDS(planner, "%s%s", proviso(planner, part, level), text);
    for (size_t i = 0; i < planner->plan->finding_count; i++)
        if (tb_equal(planner->plan->findings[i].text, text))
            return;
    if (level == TB_REFUSAL && is_certain(part) && planner->facts->command.entry != TB_ENTRY_UNKNOWN &&
        planner->facts->command.entry != TB_ENTRY_SCRIPT)
        tb_plan_add_finding(planner->plan, TB_REFUSAL, kind, text, remedy);
    else
        tb_plan_add_finding(planner->plan, TB_MIN(level, TB_WARNING), kind, text, remedy);
}

bool script_sets(struct planner *planner, const char *name)
{
    const struct tb_command *command = &planner->facts->command;

    return command->entry == TB_ENTRY_SCRIPT && command->text && strstr(command->text, WORDS(planner, "%s=", name));
}

/* Two packages may read one variable, and want different things of it. */
void part_offer(struct planner *planner, const struct part *part, const char *name, const char *value,
                const char *reason)
{
    const char *before = planned_value(planner, name);

    if (script_sets(planner, name) || offer_value(planner, name, value, reason))
        return;
    if (before && !given_value(planner, name) && !tb_equal(before, value))
        part_finding(planner, part, TB_WARNING, "package-conflict",
                     WORDS(planner, "%s wants %s=%s, and another package of this command has it as %s", part->name,
                           name, value, before),
                     WORDS(planner, "install %s with a command of its own", part->name));
}

const char *with_words(struct planner *planner, const char *name, const char *words)
{
    const char *before = planned_value(planner, name);

    return before ? WORDS(planner, "%s %s", before, words) : words;
}
