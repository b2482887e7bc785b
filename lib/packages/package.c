/* What a package's lines say for one build. */
#include "tbuild/packages.h"

const char *tb_package_get(const struct tb_package *package, enum tb_key key, const struct tb_strv *values)
{
    for (size_t i = 0; i < package->line_count; i++) {
        const struct tb_package_line *line = &package->lines[i];

        if (line->key == key && tb_condition_holds(line->condition, values))
            return line->value;
    }
    return NULL;
}

bool tb_package_uses(const struct tb_package *package, const char *word, const struct tb_strv *values)
{
    for (size_t i = 0; i < package->line_count; i++) {
        const struct tb_package_line *line = &package->lines[i];

        if (line->key == TB_KEY_USES && tb_is_one_of(word, line->value) && tb_condition_holds(line->condition, values))
            return true;
    }
    return false;
}
