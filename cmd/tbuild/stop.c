/* tbuild stop: cancels a run, as Ctrl-C would. */
#include "commands.h"

#include <errno.h>
#include <string.h>

static const struct usage usage = {
    "tbuild stop", "[RUN]",
    "Cancels a run, and waits for it to end. RUN is a name or an id; the default is the latest that is running.", NULL,
    1};

int stop_main(int argc, char **argv)
{
    TB_AUTO_FREE char *folder = NULL;

    if (flags_parse_run(&usage, NULL, argc, argv, true, &folder) != 0)
        return EXIT_TBUILD;
    const char *id = tb_basename(folder);
    int status = tb_record_cancel(folder);

    if (status == -EREMOTE)
        return tb_fail("%s runs on another machine or in another container; stop it there", id);
    if (status == -ETIMEDOUT)
        return tb_fail("%s was told to stop, and has not ended yet", id);
    if (status < 0 && status != -ESRCH)
        return tb_fail("cannot stop %s: %s; try 'sudo tbuild stop %s'", id, strerror(-status), id);
    tb_say(status == 0 ? "stopped %s" : "%s is not running", id);
    return 0;
}
