/* tbuild elevated: the tbuild that runs under the build's sudo. sudo.c describes its arguments. */
#include "../build/build.h"
#include "launch.h"
#include "tbuild/gate.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { LIFELINE_AT = 1, UID_AT, GID_AT, STATE_AT, VARIABLES_AT };

static const char *sudo_path;

static void *follow_lifeline(void *fd)
{
    char signal;

    while (read(*(int *)fd, &signal, 1) == 1)
        kill(getpid(), signal);
    kill(getpid(), SIGTERM);
    return NULL;
}

static bool hold_lifeline(const char *name)
{
    static int fd;
    struct sockaddr_un address;
    socklen_t length = tb_gate_address(name, TB_GATE_ABSTRACT, &address);
    pthread_t follower;

    fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return connect(fd, (struct sockaddr *)&address, length) == 0 &&
           tb_thread_start(follow_lifeline, &fd, &follower) == 0 && pthread_detach(follower) == 0;
}

/* The build finds the caller's nvcc and cmake first. The command itself stays the one that sudo would have run: with a
 * virtual environment's python3, the result would be installed somewhere else. */
static void join_paths(struct tb_strv *command)
{
    const char *callers_path = getenv("PATH");

    if (!sudo_path || tb_equal(callers_path, sudo_path))
        return;
    char *program = tb_find_program(command->items[0], sudo_path), *both = tb_format("%s:%s", callers_path, sudo_path);
    if (program) {
        free(command->items[0]);
        command->items[0] = program;
    }
    setenv("PATH", both, 1);
    free(both);
}

int tb_elevate(int argc, char **argv)
{
    int at = VARIABLES_AT;

    if (argc <= at || !hold_lifeline(argv[LIFELINE_AT]))
        return 0;
    struct tb_user caller = {strtoul(argv[UID_AT], NULL, 10), strtoul(argv[GID_AT], NULL, 10)};
    if (caller.uid == geteuid() || tb_rights_act_for(caller) == 0)
        tb_state_use(argv[STATE_AT]);
    sudo_path = getenv("PATH");
    for (; at < argc && tb_is_assignment(argv[at]); at++)
        putenv(argv[at]);
    return at;
}

int tb_run_elevated(struct tb_options *options)
{
    if (options->command.count == 0)
        return tb_fail("no command to run");
    join_paths(&options->command);
    return run_build(options);
}
