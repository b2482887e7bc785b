/* A list of rules: loaded from a folder, and freed. */
#include "pattern.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { RULE_FILE_MAX = 1 << 20 };

static int parse_file(struct tb_rules *rules, const char *path, struct tb_buf *problem)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf text = {0};
    struct stat info;
    int status = stat(path, &info) == 0 && !S_ISREG(info.st_mode) ? -EINVAL : tb_read_file(path, RULE_FILE_MAX, &text);

    if (status < 0) {
        tb_buf_printf(problem, "%s: %s", path,
                      status == -EINVAL  ? "not a regular file"
                      : status == -EFBIG ? "a rule file may be 1 MiB at most"
                                         : strerror(-status));
        return status;
    }
    if (strlen(tb_buf_text(&text)) < text.length) {
        tb_buf_printf(problem, "%s:1: a rule file must be UTF-8 text, and this one holds NUL bytes", path);
        return -EINVAL;
    }
    return tb_rules_parse(rules, path, tb_buf_text(&text), true, problem);
}

static int is_rule_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && tb_ends_with(entry->d_name, ".rules");
}

static int parse_folder(struct tb_rules *rules, const char *folder, struct tb_buf *problem)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_rule_file, alphasort), status = count < 0 ? -errno : 0;

    if (count < 0) {
        tb_buf_printf(problem, "%s: %s", folder, strerror(-status));
        return status;
    }
    if (count == 0) {
        tb_buf_printf(problem, "%s: no file in it is named *.rules", folder);
        status = -ENOENT;
    }
    for (int i = 0; i < count; i++) {
        TB_AUTO_FREE char *path = tb_format("%s/%s", folder, entries[i]->d_name);

        if (status == 0)
            status = parse_file(rules, path, problem);
        free(entries[i]);
    }
    free(entries);
    return status;
}

int tb_rules_add_folder(struct tb_rules *rules, const char *folder, struct tb_buf *problem)
{
    struct tb_rules *site = tb_alloc(sizeof *site);
    int status = parse_folder(site, folder, problem);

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
