/* Checks the list of architectures that the user has given a package. */
#include "../planner.h"

#include <string.h>

static const char *advise_list(struct planner *planner, const struct arch_setting *setting,
                               const struct tb_versions *archs)
{
    const char *list = shell_word(planner, spell_archs(planner, archs, setting->spelling));

    if (archs->count == 0)
        return setting->define ? NULL : WORDS(planner, "`unset %s`", setting->variable);
    return WORDS(planner, setting->define ? "make it %s=%s" : "`export %s=%s`", setting_name(setting), list);
}

/* torch's builder takes only the words that it lists. */
static const char *unknown_to_torch(struct planner *planner, const char *list)
{
    const struct tb_strv *known = &planner->facts->python.torch_arch_names;
    TB_CLEANUP(tb_strv_done) struct tb_strv words = {0};

    tb_strv_split(&words, list, "; +");
    for (size_t i = 0; i < words.count && known->count > 0; i++)
        if (strchr(words.items[i], '.') && !tb_strv_has(known, words.items[i]))
            return WORDS(planner, "%s", words.items[i]);
    return NULL;
}

static struct tb_versions known_to_torch(struct planner *planner, const struct tb_versions *archs)
{
    struct tb_versions known = {0};

    for (size_t i = 0; i < archs->count; i++)
        tb_versions_add(&known, nearest_arch(planner, archs->items[i], &planner->facts->python.torch_archs));
    return known;
}

static void check_spelling(struct planner *planner, const struct part *part, const struct arch_setting *setting,
                           const char *list)
{
    bool by_torch = setting->spelling == SPELLING_TORCH && part_uses(part, "ninja");
    const char *word = misspelled_arch(planner, list, setting->spelling);
    const char *unknown = by_torch ? unknown_to_torch(planner, list) : NULL;
    struct tb_versions meant =
        by_torch ? known_to_torch(planner, &part->archs) : targets_for(planner, setting, &part->archs);
    tb_version stranger = part_uses(part, "only-targets") ? first_not_in(&part->archs, &setting->targets) : 0;
    const char *name = setting_name(setting), *remedy = advise_list(planner, setting, &meant);

    if (word)
        part_finding(planner, part, TB_WARNING, "bad-arch-list",
                     WORDS(planner, "%s cannot read \"%s\" in %s", part->name, word, name), remedy);
    else if (unknown)
        part_finding(planner, part, TB_WARNING, "bad-arch-list",
                     WORDS(planner, "the installed torch does not know %s, which is in %s", unknown, name), remedy);
    else if (stranger)
        part_finding(planner, part, TB_WARNING, "bad-arch-list",
                     WORDS(planner, "%s has no target %s, which is in %s", part->name,
                           spell_archs(planner, &(struct tb_versions){{stranger}, 1}, setting->spelling), name),
                     remedy);
}

void check_given_archs(struct planner *planner, struct part *part, const struct arch_setting *setting, const char *list)
{
    const struct tb_versions *gpus = &planner->facts->gpus;
    struct tb_versions here = targets_for(planner, setting, gpus);
    bool numbers_only = parse_arch_list(list, &part->archs);
    size_t before = planner->plan->finding_count;
    tb_version unknown = 0;

    if (part->cuda != CUDA_BUILT)
        return;
    check_spelling(planner, part, setting, list);
    /* A package with targets of its own leaves out those that the toolkit lacks. */
    for (size_t i = 0; i < part->archs.count && !unknown && setting->targets.count == 0; i++)
        unknown = toolkit_lacks(planner, part->archs.items[i]) ? part->archs.items[i] : 0;
    if (planner->plan->finding_count > before)
        return;
    if (unknown)
        part_finding(planner, part, TB_WARNING, "unknown-arch",
                     WORDS(planner, "in %s, %s", setting_name(setting), describe_unknown(planner, unknown)),
                     here.count > 0 ? advise_list(planner, setting, &here)
                                    : WORDS(planner, "take %s out of %s", LABEL(unknown), setting_name(setting)));
    else if (numbers_only && part->archs.count > 0 && here.count > 0 &&
             part->archs.items[0] > gpus->items[gpus->count - 1])
        part_finding(planner, part, TB_WARNING, "arch-not-here",
                     WORDS(planner, "nothing in %s will run on the GPU here (%s)", setting_name(setting),
                           spell_archs(planner, gpus, SPELLING_DOTTED)),
                     advise_list(planner, setting, &here));
}
