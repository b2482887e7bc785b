/* The packages of a command: which they are, what their descriptions say outright, and what to expect of them. */
#include "../planner.h"

#include <string.h>

static bool comes_as_wheel(const struct planner *planner, const struct part *part)
{
    const struct tb_requirement *requirement = part->requirement;
    bool meant_to_compile =
        requirement->no_binary || (!requirement->isolated && planner->facts->requirement_count == 1);

    return requirement->via == TB_VIA_INDEX &&
           (requirement->only_binary || (tb_equal(part_value(part, TB_KEY_WHEELS), "only") && !meant_to_compile));
}

/* One that is installed already keeps its variables, since a lock file may call for another version. */
void make_parts(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;

    planner->parts = tb_alloc((facts->requirement_count + 1) * sizeof *planner->parts);
    for (size_t i = 0; i < facts->requirement_count; i++) {
        struct part *part = &planner->parts[planner->part_count];

        part_init(part, planner, &facts->requirements[i]);
        if (comes_as_wheel(planner, part)) {
            part_done(part);
            continue;
        }
        planner->part_count++;
        part->idle = part_is_satisfied(planner, part);
        planner->compiles |= !part->idle;
        planner->understood |= !part->idle && !part->requirement->guessed;
    }
}

static const char *fill(struct planner *planner, const struct part *part, const char *template)
{
    char *text = tb_template_fill(template, &part->values);

    return text ? planner_hold(planner, text) : NULL;
}

static void add_described_finding(struct planner *planner, const struct part *part, const struct tb_package_line *line)
{
    const struct tb_package_line *next = line + 1, *end = part->package->lines + part->package->line_count;
    const char *colon = strchr(line->value, ':'), *text = fill(planner, part, colon + 2);
    enum tb_level level = line->key == TB_KEY_HINT ? TB_HINT : line->key == TB_KEY_WARN ? TB_WARNING : TB_REFUSAL;

    if (text)
        part_finding(planner, part, level, WORDS(planner, "%.*s", (int)(colon - line->value), line->value), text,
                     next < end && next->key == TB_KEY_TRY ? fill(planner, part, next->value) : NULL);
}

static void offer_described_value(struct planner *planner, const struct part *part, const char *assignment)
{
    const char *value = fill(planner, part, strchr(assignment, '=') + 1);

    if (value)
        part_offer(planner, part, name_of(planner, assignment), value, WORDS(planner, "as %s needs here", part->name));
}

/* The package's flag comes after any of the user's, and torch's builder then adds none. */
static void check_standard(struct planner *planner, const struct part *part)
{
    const struct tb_python *python = &planner->facts->python;
    const char *source = part->requirement->source;

    if (python->torch_standard > 17 && part_uses(part, "c++17") && part_uses(part, "torch") &&
        (!source || strstr(source, "c++17")))
        part_finding(planner, part, TB_WARNING, "old-cxx-standard",
                     WORDS(planner, "%s %s with -std=c++17, and the headers of the installed torch require C++%u",
                           part->name, source ? "compiles" : "is known to compile", python->torch_standard),
                     WORDS(planner,
                           "use a release of it that was made for this torch, or an older torch; or in a copy of its "
                           "source, change c++17 to c++%u in setup.py",
                           python->torch_standard));
}

static void check_torch_series(struct planner *planner, const struct part *part)
{
    const char *made_for = part_value(part, TB_KEY_MADE_FOR);
    tb_version torch = TB_SERIES(planner->facts->python.torch);

    if (made_for && torch && !part->requirement->isolated && torch != TB_SERIES(tb_version_parse(made_for)))
        part_finding(planner, part, TB_WARNING, "other-torch",
                     WORDS(planner, "%s %s is made for torch %s, and the installed one is %s", part->name,
                           part->requirement->version, made_for, tb_version_label(torch).text),
                     WORDS(planner, "use the release of %s that came out with torch %s", part->name,
                           tb_version_label(torch).text));
}

void apply_description(struct planner *planner, const struct part *part)
{
    const struct tb_package *package = part->package;

    check_standard(planner, part);
    check_torch_series(planner, part);
    for (size_t i = 0; i < package->line_count; i++) {
        const struct tb_package_line *line = &package->lines[i];
        bool is_finding = line->key == TB_KEY_HINT || line->key == TB_KEY_WARN || line->key == TB_KEY_REFUSE;

        if (is_finding && tb_condition_holds(line->condition, &part->values))
            add_described_finding(planner, part, line);
        else if (line->key == TB_KEY_SET && !part->idle && tb_condition_holds(line->condition, &part->values))
            offer_described_value(planner, part, line->value);
    }
}

void add_expectation(struct planner *planner, const struct part *part)
{
    struct tb_plan *plan = planner->plan;
    const struct tb_requirement *requirement = part->requirement;
    bool is_optional = part->cuda == CUDA_LEFT_OUT && part_uses(part, "jit");

    if (!requirement->name || part->idle)
        return;
    plan->expectations = tb_resize(plan->expectations, plan->expectation_count + 1, sizeof *plan->expectations);
    plan->expectations[plan->expectation_count++] = (struct tb_expectation){
        .package = tb_strdup(requirement->name),
        .modules =
            tb_strdup_or_null(part->cuda == CUDA_BUILT || planner->rocm ? part_value(part, TB_KEY_MODULE) : NULL),
        .switch_advice = tb_strdup_or_null(part->switch_advice),
        .cuda = (part->cuda == CUDA_BUILT || part->cuda == CUDA_LEFT_OUT) && part_uses(part, "cuda") && !is_optional &&
                part->archs.count + planner->facts->gpus.count > 0,
        .left_out = part->cuda == CUDA_LEFT_OUT,
        .fetched = !requirement->tree,
        .torch = part_uses(part, "torch") || part_uses(part, "own-torch"),
        .guessed = requirement->guessed,
    };
}
