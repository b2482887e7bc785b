/* Which architectures a toolkit can build, and how lists of them are spelled. */
#include "planner.h"

#include <ctype.h>
#include <string.h>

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

bool toolkit_lacks(const struct planner *planner, tb_version arch)
{
    struct tb_versions known = toolkit_archs(&planner->facts->toolkit);

    return known.count > 0 && !tb_versions_has(&known, arch);
}

const char *describe_unknown(struct planner *planner, tb_version arch)
{
    struct tb_versions known = toolkit_archs(&planner->facts->toolkit);

    return WORDS(planner, "CUDA %s does not know architecture %s; it has %s", LABEL(planner->facts->toolkit.version),
                 LABEL(arch), planner_hold(planner, tb_versions_join(&known, " ")));
}

static bool can_build(const struct planner *planner, tb_version arch, const struct tb_versions *allowed)
{
    return !toolkit_lacks(planner, arch) && !(planner->facts->source.one_digit_archs && TB_MAJOR(arch) >= 10) &&
           (allowed->count == 0 || tb_versions_has(allowed, arch));
}

tb_version nearest_arch(const struct planner *planner, tb_version gpu, const struct tb_versions *allowed)
{
    struct tb_versions known = toolkit_archs(&planner->facts->toolkit);

    if (can_build(planner, gpu, allowed))
        return gpu;
    if (known.count == 0)
        known = *allowed;
    for (size_t i = known.count; i-- > 0;)
        if (known.items[i] < gpu && can_build(planner, known.items[i], allowed))
            return known.items[i];
    return 0;
}

/* Thor was 10.1 until CUDA 13. */
tb_version arch_of_gpu(const struct planner *planner, tb_version gpu)
{
    tb_version cuda = planner->facts->toolkit.version;

    return gpu == TB_V(11, 0) && cuda >= TB_V(12, 8) && cuda < TB_V(13, 0) ? TB_V(10, 1) : gpu;
}

void add_to_list(struct tb_buf *list, tb_version arch, bool ptx)
{
    tb_buf_printf(list, "%s%s%s", list->length > 0 ? ";" : "", LABEL(arch), ptx ? "+PTX" : "");
}

const char *list_for_gpus(struct planner *planner, const struct tb_versions *allowed)
{
    const struct tb_facts *facts = planner->facts;
    struct tb_buf list = {0};

    for (size_t i = 0; i < facts->gpus.count; i++) {
        tb_version gpu = arch_of_gpu(planner, facts->gpus.items[i]), arch = nearest_arch(planner, gpu, allowed);

        if (arch || facts->board.soc)
            add_to_list(&list, arch ? arch : gpu, arch && arch != gpu);
    }
    return planner_hold(planner, tb_buf_take(&list));
}

/* 8.7, 87, sm_87 and 87-real alike. */
static tb_version parse_arch(const char *word)
{
    const char *digits = word + strcspn(word, "0123456789");
    unsigned long number = strtoul(digits, NULL, 10);

    if (strchr(digits, '.'))
        return TB_SERIES(tb_version_parse(digits));
    return number >= 20 && number < 1000 ? TB_V(number / 10, number % 10) : 0;
}

bool parse_arch_list(const char *list, struct tb_versions *archs)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv words = {0};
    bool numbers_only = true;

    tb_strv_split(&words, list ? list : "", "; ,\t\r\n");
    for (size_t i = 0; i < words.count; i++) {
        tb_version arch = parse_arch(words.items[i]);

        tb_versions_add(archs, arch);
        numbers_only &= arch != 0;
    }
    return numbers_only;
}

const char *spell_archs(struct planner *planner, const struct tb_versions *archs, enum spelling spelling)
{
    struct tb_buf list = {0};

    for (size_t i = 0; i < archs->count; i++)
        tb_buf_printf(&list, spelling == SPELLING_UNDOTTED ? "%s%u%u" : "%s%u.%u", i > 0 ? ";" : "",
                      TB_MAJOR(archs->items[i]), TB_MINOR(archs->items[i]));
    return planner_hold(planner, tb_buf_take(&list));
}

static const char *skip_digits(const char *text)
{
    return text + strspn(text, "0123456789");
}

/* 9.0a+PTX; CMake's 2.1(2.0); or a name, such as Ampere. */
static bool is_torch_word(const char *word)
{
    const char *dot = skip_digits(word), *rest = *dot == '.' && isdigit((unsigned char)dot[1]) ? dot + 2 : NULL;

    if (isupper((unsigned char)*word) || tb_equal(word, "native"))
        return !strpbrk(word, "0123456789,");
    if (dot == word || !rest)
        return false;
    rest += *rest == 'a' || *rest == 'f';
    return !*rest || *rest == '(' || tb_equal(rest, "+PTX");
}

static bool is_undotted_word(const char *word)
{
    const char *rest = skip_digits(word);

    if (rest - word < 2)
        return tb_is_one_of(word, "native all all-major OFF");
    rest += *rest == 'a' || *rest == 'f';
    return !*rest || tb_is_one_of(rest, "-real -virtual");
}

static bool has_no_space(const char *word)
{
    const char *start = word + strspn(word, " "), *end = start + strcspn(start, " ");

    return !end[strspn(end, " ")];
}

const char *misspelled_arch(struct planner *planner, const char *list, enum spelling spelling)
{
    static const struct {
        const char *separators;
        bool (*test)(const char *word);
    } spellings[] = {
        [SPELLING_TORCH] = {"; ", is_torch_word},
        [SPELLING_DOTTED] = {";,", has_no_space},
        [SPELLING_UNDOTTED] = {";", is_undotted_word},
    };
    TB_CLEANUP(tb_strv_done) struct tb_strv words = {0};

    tb_strv_split(&words, list, spellings[spelling].separators);
    for (size_t i = 0; i < words.count; i++)
        if (!spellings[spelling].test(words.items[i]))
            return WORDS(planner, "%s", words.items[i]);
    return NULL;
}
