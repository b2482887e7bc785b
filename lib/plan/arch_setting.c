/* Where a package takes its architectures, and which of them serves a GPU. */
#include "planner.h"

#include <string.h>

struct arch_setting read_arch_setting(struct planner *planner, const struct part *part)
{
    const char *text = part_value(part, TB_KEY_ARCHS), *spelling = part_value(part, TB_KEY_SPELLING);
    const char *space = text ? strchr(text, ' ') : NULL;
    struct arch_setting setting = {
        .variable = space ? WORDS(planner, "%.*s", (int)(space - text), text) : text,
        .define = space ? space + 1 : NULL,
        .spelling = tb_equal(spelling, "undotted") ? SPELLING_UNDOTTED
                    : tb_equal(spelling, "dotted") ? SPELLING_DOTTED
                                                   : SPELLING_TORCH,
        .exact = part_uses(part, "exact-targets"),
    };

    parse_arch_list(part_value(part, TB_KEY_TARGETS), &setting.targets);
    return setting;
}

const char *given_list(const struct planner *planner, const struct arch_setting *setting)
{
    if (setting->define)
        return tb_vars_get_filled(&planner->facts->command.defines, setting->define);
    return setting->variable ? given_value(planner, setting->variable) : NULL;
}

const char *given_archs(struct planner *planner, const struct part *part)
{
    struct arch_setting setting = read_arch_setting(planner, part);

    return given_list(planner, &setting);
}

const char *setting_name(const struct arch_setting *setting)
{
    return setting->define ? setting->define : setting->variable;
}

/* Code runs on the later GPUs of its own generation. */
tb_version serving_arch(const struct tb_versions *archs, tb_version gpu, bool exact)
{
    for (size_t i = archs->count; i-- > 0;)
        if (archs->items[i] == gpu || (!exact && archs->items[i] < gpu && TB_MAJOR(archs->items[i]) == TB_MAJOR(gpu)))
            return archs->items[i];
    return 0;
}

/* What to build for one GPU, or 0. */
tb_version target_for(const struct planner *planner, const struct arch_setting *setting, tb_version gpu)
{
    tb_version arch = arch_of_gpu(planner, gpu);

    if (setting->targets.count == 0)
        return nearest_arch(planner, arch, &(struct tb_versions){0});
    return tb_versions_has(&setting->targets, arch) ? arch : serving_arch(&setting->targets, gpu, setting->exact);
}

struct tb_versions targets_for(const struct planner *planner, const struct arch_setting *setting,
                               const struct tb_versions *gpus)
{
    struct tb_versions archs = {0};

    for (size_t i = 0; i < gpus->count; i++) {
        tb_version target = target_for(planner, setting, gpus->items[i]);

        if (!toolkit_lacks(planner, target))
            tb_versions_add(&archs, target);
    }
    return archs;
}

tb_version first_not_in(const struct tb_versions *archs, const struct tb_versions *known)
{
    for (size_t i = 0; i < archs->count && known->count > 0; i++)
        if (!tb_versions_has(known, archs->items[i]))
            return archs->items[i];
    return 0;
}
