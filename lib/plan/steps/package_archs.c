/* A package's architectures, in its own variable and spelling. */
#include "../planner.h"

#include <string.h>

static void check_gpus(struct planner *planner, const struct part *part, const struct arch_setting *setting)
{
    const struct tb_versions *gpus = &planner->facts->gpus;
    tb_version gpu = gpus->count > 0 ? gpus->items[gpus->count - 1] : 0, target = target_for(planner, setting, gpu);

    if (!gpu || gpu < tb_version_parse(part_value(part, TB_KEY_MIN_GPU)))
        return;
    if (!target && setting->targets.count > 0)
        part_finding(planner, part, TB_WARNING, "gpu-unsupported",
                     WORDS(planner, "%s has no kernels for the GPU here (%s), only for %s", part->name, LABEL(gpu),
                           part_value(part, TB_KEY_TARGETS)),
                     "look for a release or a fork of it that has; this one may build, and then not run");
    else if (toolkit_lacks(planner, target ? target : gpu) && part->cuda == CUDA_BUILT)
        part_finding(planner, part, TB_WARNING, "unknown-arch",
                     WORDS(planner, "%s cannot be built for the GPU here: %s", part->name,
                           describe_unknown(planner, target ? target : gpu)),
                     "install a CUDA that knows it, and export CUDA_HOME for that");
}

static void offer_list(struct planner *planner, struct part *part, const struct arch_setting *setting, const char *list,
                       const char *reason)
{
    parse_arch_list(list, &part->archs);
    if (!setting->define)
        part_offer(planner, part, setting->variable, list, reason);
    else if (part->cuda == CUDA_BUILT && !script_sets(planner, setting->variable) &&
             !strstr(with_words(planner, setting->variable, ""), setting->define))
        adjust_value(planner, setting->variable,
                     with_words(planner, setting->variable, WORDS(planner, "%s=%s", setting->define, list)), reason);
}

static void offer_for_gpus(struct planner *planner, struct part *part, const struct arch_setting *setting)
{
    const struct tb_facts *facts = planner->facts;
    struct tb_versions archs = targets_for(planner, setting, &facts->gpus), none = {0};
    const char *list = setting->spelling == SPELLING_TORCH && setting->targets.count == 0
                           ? list_for_gpus(planner, part_uses(part, "torch") ? &facts->python.torch_archs : &none)
                           : spell_archs(planner, &archs, setting->spelling);
    size_t before = planner->plan->change_count;

    if (!*list)
        return;
    offer_list(planner, part, setting, list,
               strchr(list, '+')                        ? "the nearest that can be built for the GPU here"
               : tb_equal(setting->variable, ARCH_LIST) ? "the GPU here"
                                                        : WORDS(planner, "the GPU here, as %s names it", part->name));
    if (planner->plan->change_count > before && part->cuda == CUDA_BUILT && !part->idle && part_uses(part, "cuda"))
        note_wheel_for_this_gpu(planner, setting_name(setting), list,
                                setting->spelling == SPELLING_UNDOTTED ? "80;90" : "8.0;9.0");
}

/* The user's list for torch says which GPUs are meant. An install must still run on the one that is here. */
static bool translate_torch_list(struct planner *planner, struct part *part, const struct arch_setting *setting)
{
    const struct tb_facts *facts = planner->facts;
    struct tb_versions meant = {0};

    if (!parse_arch_list(given_value(planner, ARCH_LIST), &meant) || meant.count == 0 ||
        (setting->define && facts->gpus.count > 0))
        return false;
    for (size_t i = 0; i < facts->gpus.count && facts->command.installs; i++)
        tb_versions_add(&meant, facts->gpus.items[i]);

    struct tb_versions archs = targets_for(planner, setting, &meant);
    if (archs.count > 0)
        offer_list(planner, part, setting, spell_archs(planner, &archs, setting->spelling),
                   WORDS(planner, "your " ARCH_LIST ", which %s does not read", part->name));
    return archs.count > 0;
}

/* Other flags would have every file compiled again. */
static bool keep_earlier_list(struct planner *planner, struct part *part, const struct arch_setting *setting)
{
    const struct tb_facts *facts = planner->facts;
    const struct tb_cache *earlier = &facts->cache;
    TB_CLEANUP(tb_buf_done) struct tb_buf list = {0};

    if (setting->spelling != SPELLING_TORCH || !part->requirement->tree ||
        !tb_equal(part->requirement->tree, facts->source.path) || facts->gpus.count == 0 ||
        !serving_arch(&earlier->archs, facts->gpus.items[0], false) ||
        first_not_in(&earlier->archs, &facts->python.torch_archs))
        return false;
    for (size_t i = 0; i < earlier->archs.count; i++) {
        if (toolkit_lacks(planner, earlier->archs.items[i]))
            return false;
        add_to_list(&list, earlier->archs.items[i], tb_versions_has(&earlier->ptx_archs, earlier->archs.items[i]));
    }
    offer_list(planner, part, setting, list.data, "as the tree was last built");
    return true;
}

static const char *outcome_without_gpu(struct planner *planner, const struct part *part,
                                       const struct arch_setting *setting)
{
    const char *enable = part_value(part, TB_KEY_ENABLE);

    if (part->cuda == CUDA_NOT_ASKED)
        return WORDS(planner, "leave CUDA out, unless it has both a list and %s",
                     enable ? enable : part_value(part, TB_KEY_FORCE));
    return tb_equal(setting->variable, ARCH_LIST) ? "fail, or build for every GPU that it knows"
                                                  : "build for every GPU that it knows";
}

static void warn_of_no_gpu(struct planner *planner, const struct part *part, const struct arch_setting *setting)
{
    const struct tb_facts *facts = planner->facts;
    tb_version gpu = example_gpu(planner), target = target_for(planner, setting, gpu);
    struct tb_versions example = {{target ? target : gpu}, 1};
    bool by_default = part->cuda == CUDA_NOT_ASKED && part_value(part, TB_KEY_ENABLE) && !facts->board.l4t;

    if (!part_uses(part, "cuda") || (!facts->toolkit.home && !facts->toolkit.nvcc && !facts->board.l4t) ||
        script_sets(planner, setting->variable) || (facts->python.torch_lacks_cuda && part_uses(part, "torch")))
        return;
    /* Only a torch with CUDA suggests that a package's own default is not what is wanted. */
    if (by_default && !(part_uses(part, "torch") && facts->python.torch_cuda))
        return;
    part_finding(planner, part, TB_WARNING, no_gpu_kind(planner),
                 WORDS(planner, "%s, so %s will %s", describe_no_gpu(planner), part->name,
                       outcome_without_gpu(planner, part, setting)),
                 advise_naming_gpu(planner, setting->variable, setting->define,
                                   spell_archs(planner, &example, setting->spelling)));
}

static void choose_list(struct planner *planner, struct part *part, const struct arch_setting *setting)
{
    const char *given = given_list(planner, setting);

    if (given)
        check_given_archs(planner, part, setting, given);
    else if (translate_torch_list(planner, part, setting) || keep_earlier_list(planner, part, setting))
        return;
    else if (planner->facts->gpus.count > 0)
        offer_for_gpus(planner, part, setting);
    else
        warn_of_no_gpu(planner, part, setting);
}

void plan_package_archs(struct planner *planner, struct part *part)
{
    struct arch_setting setting = read_arch_setting(planner, part);

    if (part->cuda == CUDA_DECLINED)
        return;
    if (setting.variable)
        choose_list(planner, part, &setting);
    else
        part->archs =
            setting.targets.count > 0 ? setting.targets : targets_for(planner, &setting, &planner->facts->gpus);
    if (!setting.variable && setting.targets.count > 0 && part->cuda == CUDA_BUILT)
        part_finding(planner, part, TB_HINT, "fixed-archs",
                     WORDS(planner, "%s fixes its own list of architectures (%s), and no variable shortens it",
                           part->name, part_value(part, TB_KEY_TARGETS)),
                     NULL);
    check_gpus(planner, part, &setting);
    if (part->archs.count == 0)
        return;
    tb_vars_set(&part->values, "archs", spell_archs(planner, &part->archs, SPELLING_DOTTED));
    tb_vars_set(&part->values, "undotted_archs", spell_archs(planner, &part->archs, SPELLING_UNDOTTED));
}
