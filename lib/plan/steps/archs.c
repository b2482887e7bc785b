/* TORCH_CUDA_ARCH_LIST: for the GPUs that are here, in terms that the toolkit and the tree both know. */
#include "../planner.h"

#include <string.h>

#define ARCH_LIST "TORCH_CUDA_ARCH_LIST"

/* For toolkits whose nvcc cannot list its own, which it can from 11.1: the first that has each, and the first that no
 * longer does. */
static const struct {
    tb_version arch, added, dropped;
} history[] = {
    {TB_V(2, 0), 0, TB_V(9, 0)},
    {TB_V(2, 1), 0, TB_V(9, 0)},
    {TB_V(3, 0), 0, TB_V(11, 0)},
    {TB_V(3, 2), 0, TB_V(11, 0)},
    {TB_V(3, 5), 0, TB_V(12, 0)},
    {TB_V(3, 7), 0, TB_V(12, 0)},
    {TB_V(5, 0), 0, TB_V(13, 0)},
    {TB_V(5, 2), 0, TB_V(13, 0)},
    {TB_V(5, 3), 0, TB_V(13, 0)},
    {TB_V(6, 0), TB_V(8, 0), TB_V(13, 0)},
    {TB_V(6, 1), TB_V(8, 0), TB_V(13, 0)},
    {TB_V(6, 2), TB_V(8, 0), TB_V(13, 0)},
    {TB_V(7, 0), TB_V(9, 0), TB_V(13, 0)},
    {TB_V(7, 2), TB_V(9, 0), TB_V(13, 0)},
    {TB_V(7, 5), TB_V(10, 0)},
    {TB_V(8, 0), TB_V(11, 0)},
    {TB_V(8, 6), TB_V(11, 1)},
    {TB_V(8, 7), TB_V(11, 4)},
    {TB_V(8, 9), TB_V(11, 8)},
    {TB_V(9, 0), TB_V(11, 8)},
};
#define HISTORY_ENDS TB_V(12, 8)

/* Empty when that is unknown. */
static struct tb_versions toolkit_archs(const struct tb_toolkit *toolkit)
{
    struct tb_versions archs = toolkit->archs;

    if (archs.count > 0 || !toolkit->version || toolkit->version >= HISTORY_ENDS)
        return archs;
    for (size_t i = 0; i < TB_COUNT(history); i++)
        if (toolkit->version >= history[i].added && (!history[i].dropped || toolkit->version < history[i].dropped))
            tb_versions_add(&archs, history[i].arch);
    return archs;
}

static bool toolkit_lacks(const struct planner *planner, tb_version arch)
{
    struct tb_versions known = toolkit_archs(&planner->facts->toolkit);

    return known.count > 0 && !tb_versions_has(&known, arch);
}

static bool can_build(const struct planner *planner, tb_version arch)
{
    const struct tb_versions *torch_archs = &planner->facts->python.torch_archs;

    return !toolkit_lacks(planner, arch) && !(planner->facts->source.one_digit_archs && TB_MAJOR(arch) >= 10) &&
           (torch_archs->count == 0 || tb_versions_has(torch_archs, arch));
}

/* The GPU's own architecture, else the newest whose PTX it can run, else 0. */
static tb_version nearest_arch(const struct planner *planner, tb_version gpu)
{
    struct tb_versions known = toolkit_archs(&planner->facts->toolkit);

    if (can_build(planner, gpu))
        return gpu;
    if (known.count == 0)
        known = planner->facts->python.torch_archs;
    for (size_t i = known.count; i-- > 0;)
        if (known.items[i] < gpu && can_build(planner, known.items[i]))
            return known.items[i];
    return 0;
}

/* Thor was 10.1 until CUDA 13. */
static tb_version arch_of_gpu(const struct planner *planner, tb_version gpu)
{
    tb_version cuda = planner->facts->toolkit.version;

    return gpu == TB_V(11, 0) && cuda >= TB_V(12, 8) && cuda < TB_V(13, 0) ? TB_V(10, 1) : gpu;
}

static void add_to_list(struct tb_buf *list, tb_version arch, bool ptx)
{
    tb_buf_printf(list, "%s%s%s", list->length > 0 ? ";" : "", LABEL(arch), ptx ? "+PTX" : "");
}

/* "" when no GPU here can be built for. */
static const char *list_for_gpus(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;
    struct tb_buf list = {0};

    for (size_t i = 0; i < facts->gpus.count; i++) {
        tb_version gpu = arch_of_gpu(planner, facts->gpus.items[i]), arch = nearest_arch(planner, gpu);

        if (arch || facts->board.soc)
            add_to_list(&list, arch ? arch : gpu, arch && arch != gpu);
    }
    return planner_hold(planner, tb_buf_take(&list));
}

/* False if the list also holds names, such as "Pascal". */
static bool parse_arch_list(const char *list, struct tb_versions *archs)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv words = {0};
    bool numbers_only = true;

    tb_strv_split(&words, list ? list : "", "; ");
    for (size_t i = 0; i < words.count; i++) {
        tb_version arch = strchr(words.items[i], '.') ? TB_SERIES(tb_version_parse(words.items[i])) : 0;

        tb_versions_add(archs, arch);
        numbers_only &= arch != 0;
    }
    return numbers_only;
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
        parse_arch_list(list_for_gpus(planner), &planner->archs);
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

static const char *describe_unknown(struct planner *planner, tb_version arch)
{
    struct tb_versions known = toolkit_archs(&planner->facts->toolkit);

    return WORDS(planner, "CUDA %s does not know architecture %s; it has %s", LABEL(planner->facts->toolkit.version),
                 LABEL(arch), planner_hold(planner, tb_versions_join(&known, " ")));
}

static void check_given_list(struct planner *planner)
{
    const struct tb_versions *gpus = &planner->facts->gpus;
    const char *better = list_for_gpus(planner);
    const char *remedy = *better ? WORDS(planner, "`export " ARCH_LIST "=%s`", shell_word(planner, better)) : NULL;
    tb_version unknown = first_unknown(planner, &planner->archs);
    struct tb_versions numbers = {0};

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

void plan_archs(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;
    const char *list = list_for_gpus(planner);

    if (!builds_cuda(planner))
        return;
    if (given_value(planner, ARCH_LIST))
        check_given_list(planner);
    else if (keeps_cached_archs(planner))
        keep_cached_archs(planner);
    else if (*list && (builds_pytorch(planner) || !facts->source.has_build_folder || strchr(list, '+')))
        offer_value(planner, ARCH_LIST, list,
                    strchr(list, '+') ? "the nearest that can be built for the GPU here" : "the GPU here");
    else if (!*list && facts->gpus.count > 0 && toolkit_lacks(planner, facts->gpus.items[0]))
        refuse_cuda(
            planner, "unknown-arch",
            WORDS(planner, "the GPU here is too old: %s", describe_unknown(planner, facts->gpus.items[0])),
            "install an older CUDA and export CUDA_HOME for it; or build for the CPU only: `export USE_CUDA=0`");
}
