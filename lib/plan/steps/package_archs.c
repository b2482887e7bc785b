/* A package's architectures, in its own variable and spelling. */
#include "../planner.h"

#include <string.h>

/* "CMAKE_ARGS -DNAME" is an option inside a variable. */
struct setting {
    const char *variable, *define; /* both NULL where the package has none */
    enum spelling spelling;
    struct tb_versions targets; /* all that it can be built for; empty for any */
    bool exact;                 /* a target does not serve the later GPUs of its generation */
};

static struct setting read_setting(struct planner *planner, const struct part *part)
{
    const char *text = part_value(part, TB_KEY_ARCHS), *spelling = part_value(part, TB_KEY_SPELLING);
    const char *space = text ? strchr(text, ' ') : NULL;
    struct setting setting = {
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

static const char *given_list(const struct planner *planner, const struct setting *setting)
{
    if (setting->define)
        return tb_vars_get_filled(&planner->facts->command.defines, setting->define);
    return setting->variable ? given_value(planner, setting->variable) : NULL;
}

const char *given_archs(struct planner *planner, const struct part *part)
{
    struct setting setting = read_setting(planner, part);

    return given_list(planner, &setting);
}

static const char *setting_name(const struct setting *setting)
{
    return setting->define ? setting->define : setting->variable;
}

/* Code runs on the later GPUs of its own generation. */
static tb_version serving(const struct tb_versions *archs, tb_version gpu, bool exact)
{
    for (size_t i = archs->count; i-- > 0;)
        if (archs->items[i] == gpu || (!exact && archs->items[i] < gpu && TB_MAJOR(archs->items[i]) == TB_MAJOR(gpu)))
            return archs->items[i];
    return 0;
}

/* What to build for one GPU, or 0. */
static tb_version target_for(const struct planner *planner, const struct setting *setting, tb_version gpu)
{
    tb_version arch = arch_of_gpu(planner, gpu);

    if (setting->targets.count == 0)
        return nearest_arch(planner, arch, &(struct tb_versions){0});
    return tb_versions_has(&setting->targets, arch) ? arch : serving(&setting->targets, gpu, setting->exact);
}

static struct tb_versions targets_for(const struct planner *planner, const struct setting *setting,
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

static void check_gpus(struct planner *planner, const struct part *part, const struct setting *setting)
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

static const char *advise_list(struct planner *planner, const struct setting *setting, const struct tb_versions *archs)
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

static tb_version first_stranger(const struct tb_versions *archs, const struct tb_versions *known)
{
    for (size_t i = 0; i < archs->count && known->count > 0; i++)
        if (!tb_versions_has(known, archs->items[i]))
            return archs->items[i];
    return 0;
}

static struct tb_versions known_to_torch(struct planner *planner, const struct tb_versions *archs)
{
    struct tb_versions known = {0};

    for (size_t i = 0; i < archs->count; i++)
        tb_versions_add(&known, nearest_arch(planner, archs->items[i], &planner->facts->python.torch_archs));
    return known;
}

static void check_spelling(struct planner *planner, const struct part *part, const struct setting *setting,
                           const char *list)
{
    bool by_torch = setting->spelling == SPELLING_TORCH && part_uses(part, "ninja");
    const char *word = misspelled_arch(planner, list, setting->spelling);
    const char *unknown = by_torch ? unknown_to_torch(planner, list) : NULL;
    struct tb_versions meant =
        by_torch ? known_to_torch(planner, &part->archs) : targets_for(planner, setting, &part->archs);
    tb_version stranger = part_uses(part, "only-targets") ? first_stranger(&part->archs, &setting->targets) : 0;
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

static void check_given(struct planner *planner, struct part *part, const struct setting *setting, const char *list)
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

static void offer_list(struct planner *planner, struct part *part, const struct setting *setting, const char *list,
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

static void offer_for_gpus(struct planner *planner, struct part *part, const struct setting *setting)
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
static bool translate_torch_list(struct planner *planner, struct part *part, const struct setting *setting)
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
static bool keep_earlier_list(struct planner *planner, struct part *part, const struct setting *setting)
{
    const struct tb_facts *facts = planner->facts;
    const struct tb_cache *earlier = &facts->cache;
    TB_CLEANUP(tb_buf_done) struct tb_buf list = {0};

    if (setting->spelling != SPELLING_TORCH || !part->requirement->tree ||
        !tb_equal(part->requirement->tree, facts->source.path) || facts->gpus.count == 0 ||
        !serving(&earlier->archs, facts->gpus.items[0], false) ||
        first_stranger(&earlier->archs, &facts->python.torch_archs))
        return false;
    for (size_t i = 0; i < earlier->archs.count; i++) {
        if (toolkit_lacks(planner, earlier->archs.items[i]))
            return false;
        add_to_list(&list, earlier->archs.items[i], tb_versions_has(&earlier->ptx_archs, earlier->archs.items[i]));
    }
    offer_list(planner, part, setting, list.data, "as the tree was last built");
    return true;
}

static void warn_of_no_gpu(struct planner *planner, const struct part *part, const struct setting *setting)
{
    const struct tb_facts *facts = planner->facts;
    tb_version gpu = example_gpu(planner), target = target_for(planner, setting, gpu);
    struct tb_versions example = {{target ? target : gpu}, 1};
    bool hidden_by_default = part->cuda == CUDA_NOT_ASKED;
    const char *outcome = hidden_by_default
                              ? WORDS(planner, "leave CUDA out, even with a list, unless it has %s too",
                                      part_value(part, part_value(part, TB_KEY_ENABLE) ? TB_KEY_ENABLE : TB_KEY_FORCE))
                              : "fail, or build for every GPU that it knows";

    if (!part_uses(part, "cuda") || (!facts->toolkit.home && !facts->toolkit.nvcc && !facts->board.l4t) ||
        script_sets(planner, setting->variable) || (facts->python.torch_lacks_cuda && part_uses(part, "torch")))
        return;
    part_finding(planner, part, part_value(part, TB_KEY_ENABLE) && !facts->board.l4t ? TB_HINT : TB_WARNING,
                 no_gpu_kind(planner),
                 WORDS(planner, "%s, so %s will %s", describe_no_gpu(planner), part->name, outcome),
                 advise_naming_gpu(planner, setting->variable, setting->define,
                                   spell_archs(planner, &example, setting->spelling)));
}

static void choose_list(struct planner *planner, struct part *part, const struct setting *setting)
{
    const char *given = given_list(planner, setting);

    if (given)
        check_given(planner, part, setting, given);
    else if (translate_torch_list(planner, part, setting) || keep_earlier_list(planner, part, setting))
        return;
    else if (planner->facts->gpus.count > 0)
        offer_for_gpus(planner, part, setting);
    else
        warn_of_no_gpu(planner, part, setting);
}

void plan_package_archs(struct planner *planner, struct part *part)
{
    struct setting setting = read_setting(planner, part);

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
