/* tbuild report: a run as a page to look at. */
#include "commands.h"

#include <string.h>

static const struct tb_flag flags[] = {
    {"html", "FILE", "Write the page to FILE, or for - to standard output", &tb_flag_text},
    {0},
};

static const struct usage usage = {"tbuild report", "[RUN] --html FILE",
                                   "Writes one self-contained page about a run: its outcome and cause, memory and "
                                   "jobs over time, its heaviest and slowest files, and the environment's changes. "
                                   "RUN is a name or an id; the default is the latest.",
                                   flags, 1};

int report_main(int argc, char **argv)
{
    TB_AUTO_FREE char *path = NULL, *folder = NULL;
    TB_CLEANUP(tb_result_done) struct tb_run_result run = TB_RUN_RESULT_EMPTY;
    TB_CLEANUP(tb_buf_done) struct tb_buf page = {0};

    if (flags_parse_run(&usage, &path, argc, argv, false, &folder) != 0)
        return EXIT_TBUILD;
    if (!path)
        return tb_fail("report needs a file to write: --html FILE");
    tb_record_load(folder, &run);
    tb_report_html(&run, &page);
    int status = tb_equal(path, "-") ? tb_print(page.data) : tb_write_atomically(path, page.data, page.length);
    return status < 0 ? tb_fail("cannot write %s: %s", path, strerror(-status)) : status;
}
