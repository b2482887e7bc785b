/* PyTorch has spelled "off" as NO_x=1, as USE_x=0, and as a flag for CMake. */
#include "planner.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* To 1.1 only these have a NO_x, and for some of them it is the only spelling that works. */
#define OLD_SWITCHES "USE_CUDA USE_CUDNN USE_DISTRIBUTED USE_FBGEMM USE_MKLDNN USE_NNPACK USE_QNNPACK"
#define NO_PREFIX_ENDED TB_V(1, 6)

enum tb_setting tb_setting_parse(const char *value)
{
    char word[8];

    if (!value || snprintf(word, sizeof word, "%s", value) >= (int)sizeof word)
        return TB_UNSET;
    for (char *letter = word; *letter; letter++)
        *letter = toupper((unsigned char)*letter);
    if (tb_is_one_of(word, "1 ON YES TRUE Y"))
        return TB_ON;
    return tb_is_one_of(word, "0 OFF NO FALSE N") ? TB_OFF : TB_UNSET;
}

bool tb_is_switch(const char *name)
{
    return tb_after(name, "USE_") || tb_after(name, "BUILD_");
}

/* USE_CUDA gives NO_CUDA. */
static const char *negative_name(struct planner *planner, const char *name)
{
    return WORDS(planner, "NO_%s", strchr(name, '_') + 1);
}

static bool obeys_no_prefix(const struct planner *planner, const char *name)
{
    const struct tb_source *source = &planner->facts->source;

    if (source->era < TB_ERA_CMAKE_PY)
        return tb_is_one_of(name, OLD_SWITCHES " BUILD_TEST");
    return source->version && source->version < NO_PREFIX_ENDED;
}

enum tb_setting given_setting(struct planner *planner, const char *name)
{
    enum tb_setting negative = tb_setting_parse(given_value(planner, negative_name(planner, name)));

    if (negative != TB_UNSET && obeys_no_prefix(planner, name))
        return negative == TB_ON ? TB_OFF : TB_ON;
    return tb_setting_parse(given_value(planner, name));
}

enum tb_setting cached_setting(const struct planner *planner, const char *name)
{
    return tb_setting_parse(cached_value(planner, name));
}

enum tb_setting setting_in_force(struct planner *planner, const char *name)
{
    enum tb_setting chosen = given_setting(planner, name);

    return chosen != TB_UNSET ? chosen : cached_setting(planner, name);
}

void offer_off(struct planner *planner, const char *name, const char *reason)
{
    if (given_setting(planner, name) != TB_ON)
        offer_value(planner, name, "0", reason);
}

/* To 1.0. Flags that the user put there stay, and one for the same option wins. */
void offer_cmake_flag(struct planner *planner, const char *flag, const char *reason)
{
    const char *flags = planned_value(planner, "EXTRA_CAFFE2_CMAKE_FLAGS");

    if (!flags)
        adjust_value(planner, "EXTRA_CAFFE2_CMAKE_FLAGS", flag, reason);
    else if (!strstr(flags, name_of(planner, flag)))
        adjust_value(planner, "EXTRA_CAFFE2_CMAKE_FLAGS", WORDS(planner, "%s %s", flags, flag), reason);
}

/* Adds the spelling that an old tree obeys, and points out the one that a new tree ignores. */
void plan_spellings(struct planner *planner)
{
    const struct tb_source *source = &planner->facts->source;
    TB_CLEANUP(tb_strv_done) struct tb_strv names = {0};

    tb_strv_split(&names, OLD_SWITCHES " USE_NCCL BUILD_TEST", " ");
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i], *negative = negative_name(planner, name);
        enum tb_setting setting = tb_setting_parse(planned_value(planner, name));

        if (setting == TB_OFF && source->era < TB_ERA_CMAKE_PY && tb_is_one_of(name, OLD_SWITCHES))
            offer_value(planner, negative, "1",
                        WORDS(planner, "how PyTorch %s spells %s=0", LABEL(source->version), name));
        else if (setting == TB_UNSET && tb_setting_parse(given_value(planner, negative)) == TB_ON &&
                 !obeys_no_prefix(planner, name))
            add_warning(planner, "ignored-variable",
                        WORDS(planner, "PyTorch %s ignores %s", LABEL(source->version), negative),
                        WORDS(planner, "`export %s=0`", name));
    }
}
