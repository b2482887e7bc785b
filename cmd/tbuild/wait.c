/* tbuild wait: waits for a run, and exits as it did. */
#include "commands.h"

#include <unistd.h>

enum { POLL_MS = 100 };

static const struct usage usage = {"tbuild wait", "[RUN]",
                                   "Waits for a run and its hook to end, and exits with the build's status. RUN is a "
                                   "name or an id; the default is the latest that is running, or else the latest.",
                                   NULL, 1};

int wait_main(int argc, char **argv)
{
    TB_AUTO_FREE char *folder = NULL;
    TB_CLEANUP(tb_result_done) struct tb_run_result run = TB_RUN_RESULT_EMPTY;

    if (flags_parse_run(&usage, NULL, argc, argv, true, &folder) != 0)
        return EXIT_TBUILD;
    bool is_own_hook = tb_equal(getenv("TBUILD_RUN"), tb_basename(folder));
    while (!is_own_hook && tb_record_is_live(folder))
        usleep(POLL_MS * 1000);
    tb_record_load(folder, &run);

    TB_AUTO_FREE char *summary = tb_result_summary(&run);
    tb_say("%s: %s", run.id, summary);
    return run.exit_status >= 0 ? run.exit_status : EXIT_TBUILD;
}
