/* A list of rules: loaded from a folder, and freed. */
#include "pattern.h"

#include <string.h>

static int parse_file(void *rules, const char *file, const char *text, struct tb_buf *problem)
{
    return tb_rules_parse(rules, file, text, true, problem);
}

int tb_rules_add_folder(struct tb_rules *rules, const char *folder, struct tb_buf *problem)
{
    struct tb_rules *site = tb_alloc(sizeof *site);
    int status = tb_parse_folder(folder, ".rules", parse_file, site, problem);

    if (status == 0 && site->count > 0) {
        for (size_t i = 0; i < site->count; i++)
            site->items[i].from_site = true;
        /* A site knows better, so its rules go first. */
        rules->items = tb_resize(rules->items, rules->count + site->count, sizeof *rules->items);
        memmove(rules->items + site->count, rules->items, rules->count * sizeof *rules->items);
        memcpy(rules->items, site->items, site->count * sizeof *rules->items);
        rules->count += site->count;
        site->count = 0;
    }
    tb_rules_free(site);
    return status;
}

static void rule_done(struct tb_rule *rule)
{
    patterns_done(&rule->match);
    patterns_done(&rule->near);
    patterns_done(&rule->seen);
    patterns_done(&rule->unless);
    for (size_t i = 0; i < rule->step_count; i++) {
        free(rule->steps[i].condition);
        free(rule->steps[i].template);
    }
    free(rule->steps);
    free(rule->kind);
    free(rule->why);
    free(rule->condition);
}

void tb_rules_free(struct tb_rules *rules)
{
    if (!rules)
        return;
    for (size_t i = 0; i < rules->count; i++)
        rule_done(&rules->items[i]);
    free(rules->items);
    free(rules);
}
