/* tbuild list: the recorded runs, newest first. */
#include "commands.h"

#include <string.h>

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

static const struct usage usage = {"tbuild list", "[OPTION...]", "Lists runs and services, the newest first.", flags};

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
    tb_report_row(NULL, 0, id_width, &table);
    for (size_t i = 0; i < shown.count; i++) {
        TB_CLEANUP(tb_result_done) struct tb_run_result run = TB_RUN_RESULT_EMPTY;

        tb_record_load(shown.items[i], &run);
        tb_report_row(&run, time(NULL), id_width, &table);
    }
    int status = tb_print(table.data);
    if (shown.count < folders->count)
        tb_say("and %zu older; --all shows them", folders->count - shown.count);
    return status;
}

int list_main(int argc, char **argv)
{
    struct list_flags given = {0};
    TB_CLEANUP(tb_strv_done) struct tb_strv operands = {0}, folders = {0};

    if (flags_parse(&usage, &given, argc, argv, &operands, NULL) != 0)
        return EXIT_TBUILD;
    tb_record_list(&folders);
    if (given.json) {
        TB_AUTO_FREE char *text = tb_record_list_json(&folders);

        return tb_print(text);
    }
    if (folders.count > 0)
        return print_table(&folders, given.all);
    tb_say("no run has been recorded yet");
    return 0;
}
