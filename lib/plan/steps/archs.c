/* PyTorch's TORCH_CUDA_ARCH_LIST: for the GPUs that are here, in terms that the toolkit and the tree both know. */
#include "../planner.h"

#include <string.h>

static const char *list_for_here(struct planner *planner)
{
    return list_for_gpus(planner, &(struct tb_versions){0});
}

static tb_version first_unknown(const struct planner *planner, const struct tb_versions *archs)
{
    for (size_t i = 0; i < archs->count; i++)
        if (toolkit_lacks(planner, archs->items[i]))
            return archs->items[i];
    return 0;
}

static struct tb_versions archs_in_cache(const struct planner *planner)
{
    struct tb_versions archs = {0};

    parse_arch_list(cached_value(planner, ARCH_LIST), &archs);
    return archs.count > 0 ? archs : planner->facts->cache.archs;
}

/* A tree that was configured for some architectures keeps them. */
static bool keeps_cached_archs(const struct planner *planner)
{
    struct tb_versions archs = archs_in_cache(planner);

    return archs.count > 0 && !first_unknown(planner, &archs);
}

void choose_archs(struct planner *planner)
{
    if (!builds_cuda(planner))
        return;
    if (given_value(planner, ARCH_LIST))
        parse_arch_list(given_value(planner, ARCH_LIST), &planner->archs);
    else if (keeps_cached_archs(planner))
        planner->archs = archs_in_cache(planner);
    else
        parse_arch_list(list_for_here(planner), &planner->archs);
}

const char *bad_archs_in_cache(struct planner *planner)
{
    struct tb_versions before = archs_in_cache(planner), wanted = {0};
    const char *old_list = planner_hold(planner, tb_versions_join(&before, ";")),
               *list = given_value(planner, ARCH_LIST);

    if (before.count == 0 || !builds_cuda(planner))
        return NULL;
    if (list && parse_arch_list(list, &wanted) &&
        !tb_equal(old_list, planner_hold(planner, tb_versions_join(&wanted, ";"))))
        return WORDS(planner, "it was made for architectures %s, and " ARCH_LIST " is now %s", old_list, list);
    if (!list && !keeps_cached_archs(planner) && planner->archs.count > 0)
        return WORDS(planner, "it was made for architectures %s, which this toolkit does not all know", old_list);
    return NULL;
}

/* CMake stops at such a word, but reads the list only when it runs. */
static bool check_spelling(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;
    const char *word = misspelled_arch(planner, given_value(planner, ARCH_LIST), SPELLING_TORCH);
    const char *meant = spell_archs(planner, &planner->archs, SPELLING_TORCH);
    bool certain = facts->toolkit.version && (!facts->cache.path || planner->plan->stale_cache);

    if (word)
        (certain ? refuse_cuda : add_warning)(
            planner, "bad-arch-list", WORDS(planner, "PyTorch cannot read \"%s\" in " ARCH_LIST, word),
            *meant ? WORDS(planner, "`export " ARCH_LIST "=%s`", shell_word(planner, meant)) : "`unset " ARCH_LIST "`");
    return !word;
}

static void check_given_list(struct planner *planner)
{
    const struct tb_versions *gpus = &planner->facts->gpus;
    const char *better = list_for_here(planner);
    const char *remedy = *better ? WORDS(planner, "`export " ARCH_LIST "=%s`", shell_word(planner, better)) : NULL;
    tb_version unknown = first_unknown(planner, &planner->archs);
    struct tb_versions numbers = {0};

    if (!check_spelling(planner))
        return;
    if (unknown)
        refuse_cuda(planner, "unknown-arch", WORDS(planner, "in " ARCH_LIST ", %s", describe_unknown(planner, unknown)),
                    remedy ? remedy : WORDS(planner, "take %s out of " ARCH_LIST, LABEL(unknown)));
    else if (parse_arch_list(given_value(planner, ARCH_LIST), &numbers) && numbers.count > 0 && gpus->count > 0 &&
             numbers.items[0] > gpus->items[gpus->count - 1])
        add_warning(planner, "arch-not-here",
                    WORDS(planner, "nothing in " ARCH_LIST " will run on the GPU here (%s)",
                          planner_hold(planner, tb_versions_join(gpus, ";"))),
                    remedy);
}

/* To 2.0 the list is not cached, and is read again whenever CMake runs by itself. */
static void keep_cached_archs(struct planner *planner)
{
    const struct tb_cache *cache = &planner->facts->cache;
    const char *cached_list = cached_value(planner, ARCH_LIST);
    TB_CLEANUP(tb_buf_done) struct tb_buf list = {0};

    for (size_t i = 0; i < cache->archs.count; i++)
        add_to_list(&list, cache->archs.items[i], tb_versions_has(&cache->ptx_archs, cache->archs.items[i]));
    offer_value(planner, ARCH_LIST, cached_list ? cached_list : tb_buf_text(&list), "as the tree was configured");
}

static void offer_for_gpus(struct planner *planner, const char *list)
{
    if (offer_value(planner, ARCH_LIST, list,
                    strchr(list, '+') ? "the nearest that can be built for the GPU here" : "the GPU here"))
        note_wheel_for_this_gpu(planner, ARCH_LIST, list, "8.0;9.0");
}

void plan_archs(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;
    const char *list = list_for_here(planner);

    if (!builds_cuda(planner))
        return;
    if (given_value(planner, ARCH_LIST))
        check_given_list(planner);
    else if (keeps_cached_archs(planner))
        keep_cached_archs(planner);
    else if (*list)
        offer_for_gpus(planner, list);
    else if (facts->gpus.count == 0 && (facts->toolkit.version || facts->board.l4t) && !script_sets(planner, ARCH_LIST))
        add_warning(planner, no_gpu_kind(planner),
                    WORDS(planner, "%s, so PyTorch will be built for its whole default list", describe_no_gpu(planner)),
                    advise_naming_gpu(planner, ARCH_LIST, NULL, LABEL(example_gpu(planner))));
    else if (facts->gpus.count > 0 && toolkit_lacks(planner, facts->gpus.items[0]))
        refuse_cuda(
            planner, "unknown-arch",
            WORDS(planner, "the GPU here is too old: %s", describe_unknown(planner, facts->gpus.items[0])),
            "install an older CUDA and export CUDA_HOME for it; or build for the CPU only: `export USE_CUDA=0`");
}
