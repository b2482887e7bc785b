/* tbuild stop: cancels a run, as Ctrl-C would. A service's main process is its supervisor, so that ends the unit too,
 * and its own user needs no leave from systemd. */
#include "commands.h"
#include "records.h"
#include "say.h"
#include "tbuild/sys.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { POLL_MS = 50, PATIENCE_MS = 90 * 1000 };

static const struct usage usage = {
    "tbuild stop", "[RUN]",
    "Cancels a run, and waits for it to end. RUN is a name or an id; the default is the latest that is running.", NULL,
    1};

static int await_end(const char *folder)
{
    for (unsigned waited_ms = 0; tb_record_is_live(folder); waited_ms += POLL_MS) {
        if (waited_ms >= PATIENCE_MS)
            return fail("%s was told to stop, and has not ended yet", tb_basename(folder));
        poll(NULL, 0, POLL_MS);
    }
    say("stopped %s", tb_basename(folder));
    return 0;
}

/* SIGCONT is for a run under Ctrl-Z. It goes first: sent to a run that is already exiting, it can discard the SIGSTOP
 * by which LeakSanitizer attaches, which then waits for ever. */
static int cancel(pid_t pid)
{
    kill(pid, SIGCONT);
    return kill(pid, SIGTERM) < 0 ? -errno : 0;
}

/* The supervisor of `tbuild -- sudo make install` is root's, but the tbuild that called sudo passes signals on. */
static int cancel_through_caller(pid_t pid)
{
    struct tb_process supervisor = {0}, above;
    unsigned sudos = 0;
    int status = tb_process_read(pid, &supervisor);

    for (above = supervisor; status == 0; sudos++) {
        status = tb_process_read(above.parent, &above);
        if (!tb_equal(above.name, "sudo"))
            break;
    }
    return status == 0 && sudos > 0 && tb_equal(above.name, supervisor.name) ? cancel(above.pid) : -EPERM;
}

static int stop(const char *folder)
{
    const char *id = tb_basename(folder);
    pid_t supervisor = 0;
    int status = tb_record_supervisor(folder, &supervisor);

    if (status == 0)
        status = cancel(supervisor);
    if (status == -EPERM)
        status = cancel_through_caller(supervisor);
    if (status == -ESRCH) {
        say("%s is not running", id);
        return 0;
    }
    if (status == -EREMOTE)
        return fail("%s runs on another machine or in another container; stop it there", id);
    if (status < 0)
        return fail("cannot stop %s: %s; try 'sudo tbuild stop %s'", id, strerror(-status), id);
    return await_end(folder);
}

int stop_main(int argc, char **argv)
{
    struct tb_strv operands = {0};
    char *folder = NULL;
    int status = flags_parse(&usage, NULL, argc, argv, &operands, NULL);
    const char *run = operands.count > 0 ? operands.items[0] : NULL;

    if (status == 0 && tb_record_find_live(run, &folder) < 0)
        status = records_find(run, &folder);
    if (status == 0)
        status = stop(folder);
    free(folder);
    tb_strv_done(&operands);
    return status;
}
