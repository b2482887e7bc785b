/* tbuild list: the recorded runs, newest first. */
#include "commands.h"
#include "tbuild/service.h"

#include <string.h>
#include <unistd.h>

enum { RECENT = 20 };

struct list_flags {
    bool all, json;
};

static const struct tb_flag flags[] = {
    {"all", NULL, "Not only the 20 newest and those still running", &tb_flag_switch, offsetof(struct list_flags, all),
     'a'},
    {"json", NULL, "Print a JSON array of all of them", &tb_flag_switch, offsetof(struct list_flags, json)},
    {0},
};

static const struct usage usage = {
    "tbuild list", "[OPTION...] [NAME]",
    "Lists runs, the newest first, and the timers that will start others. Root sees every user's.", flags, 1};

static int print_table(const struct tb_strv *folders, bool all)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv shown = {0};
    TB_CLEANUP(tb_buf_done) struct tb_buf table = {0};
    size_t id_width = 0;

    for (size_t i = 0; i < folders->count; i++) {
        if (all || i < RECENT || tb_record_is_live(folders->items[i])) {
            tb_strv_add(&shown, folders->items[i]);
            id_width = TB_MAX(id_width, strlen(tb_basename(folders->items[i])));
        }
    }
    tb_report_row(NULL, NULL, 0, id_width, &table);
    for (size_t i = 0; i < shown.count; i++) {
        TB_CLEANUP(tb_result_done) struct tb_run_result run = TB_RUN_RESULT_EMPTY;
        uid_t owner = tb_record_owner(shown.items[i]);
        TB_AUTO_FREE char *user = owner == geteuid() ? NULL : tb_user_name(owner);

        tb_record_load(shown.items[i], &run);
        tb_report_row(&run, user, time(NULL), id_width, &table);
    }
    int status = tb_print(table.data);
    if (shown.count < folders->count)
        tb_say("and %zu older; --all shows them", folders->count - shown.count);
    return status;
}

static int print_timers(const char *name)
{
    TB_CLEANUP(tb_timers_done) struct tb_timers timers = {0};
    TB_CLEANUP(tb_buf_done) struct tb_buf lines = {0};

    tb_timers_read(&timers);
    for (const struct tb_timer *timer = timers.items; timer < timers.items + timers.count; timer++)
        if (!name || tb_equal(name, timer->name))
            tb_buf_add_line(&lines, "%s timer: %s runs %s%s", timer->scope, timer->name,
                            timer->next > 0 ? "next at " : "at no fixed time",
                            timer->next > 0 ? tb_local_label(timer->next).text : "");
    return tb_print(tb_buf_text(&lines));
}

int list_main(int argc, char **argv)
{
    struct list_flags given = {0};
    TB_CLEANUP(tb_strv_done) struct tb_strv operands = {0}, folders = {0};

    if (flags_parse(&usage, &given, argc, argv, &operands, NULL) != 0)
        return EXIT_TBUILD;
    const char *name = operands.count > 0 ? operands.items[0] : NULL;

    tb_record_list(true, &folders);
    for (size_t i = folders.count; i-- > 0;)
        if (!tb_record_answers_to(folders.items[i], name))
            tb_strv_remove(&folders, i);
    if (given.json) {
        TB_AUTO_FREE char *text = tb_record_list_json(&folders);

        return tb_print(text);
    }
    if (folders.count == 0)
        tb_say("no run%s%s has been recorded yet", name ? " of " : "", name ? name : "");
    else if (print_table(&folders, given.all) != 0)
        return EXIT_TBUILD;
    return print_timers(name);
}
