#include "tbuild/facts.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

tb_version tb_version_parse(const char *text)
{
    tb_version version = 0;

    for (tb_version scale = TB_V(1, 0); text && scale > 0 && isdigit((unsigned char)*text); scale /= 1000) {
        char *end;
        unsigned long number = strtoul(text, &end, 10);

        version += TB_MIN(number, 999) * scale;
        text = *end == '.' ? end + 1 : NULL;
    }
    return version;
}

struct tb_label tb_version_label(tb_version version)
{
    struct tb_label label;
    int length = snprintf(label.text, sizeof label.text, "%u.%u", TB_MAJOR(version), TB_MINOR(version));

    if (version != TB_SERIES(version))
        snprintf(label.text + length, sizeof label.text - length, ".%u", version - TB_SERIES(version));
    return label;
}

bool tb_versions_has(const struct tb_versions *set, tb_version version)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i] == version)
            return true;
    return false;
}

void tb_versions_add(struct tb_versions *set, tb_version version)
{
    if (!version || tb_versions_has(set, version) || set->count == TB_COUNT(set->items))
        return;

    size_t at = set->count++;
    for (; at > 0 && set->items[at - 1] > version; at--)
        set->items[at] = set->items[at - 1];
    set->items[at] = version;
}

char *tb_versions_join(const struct tb_versions *set, const char *separator)
{
    struct tb_buf text = {0};

    for (size_t i = 0; i < set->count; i++)
        tb_buf_printf(&text, "%s%s", i > 0 ? separator : "", tb_version_label(set->items[i]).text);
    return tb_buf_take(&text);
}
