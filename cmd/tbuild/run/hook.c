#include "hook.h"
#include "commands.h"
#include "say.h"
#include "tbuild/supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LIMIT_SECONDS = 600 }; /* a mail server that never answers must not keep tomorrow's timer from firing */

static _Noreturn void be_hook(const char *command, const struct tb_strv *variables)
{
    tb_inherited_restore();
    signal(SIGHUP, SIG_IGN); /* it is in tbuild's process group, and is wanted most when the link has dropped */
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    for (size_t i = 0; i < variables->count; i++)
        putenv(variables->items[i]);
    if (!tb_rights_caller() || tb_rights_become(*tb_rights_caller()) == 0)
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
    _exit(EXIT_NOT_EXECUTABLE);
}

/* SIGCHLD is blocked. Returns the wait status. */
static int await(pid_t hook, const sigset_t *child_ended, struct tb_notifier *notifier)
{
    int status = 0;

    for (unsigned seconds = 0; waitpid(hook, &status, WNOHANG) == 0; seconds++) {
        if (seconds == LIMIT_SECONDS)
            kill(hook, SIGKILL);
        if (sigtimedwait(child_ended, NULL, &(struct timespec){.tv_sec = 1}) < 0)
            tb_notify_alive(notifier, NULL);
    }
    return status;
}

static void run(const char *command, const struct tb_strv *variables, struct tb_notifier *notifier)
{
    sigset_t child_ended, before;

    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_ended, &before);

    pid_t hook = fork();
    if (hook == 0)
        be_hook(command, variables);
    int status = hook > 0 ? await(hook, &child_ended, notifier) : 0;
    if (hook < 0)
        say("cannot run the --on-finish command: %s", strerror(errno));
    else if (WIFSIGNALED(status))
        say("the --on-finish command was ended: %s", strsignal(WTERMSIG(status)));
    else if (status != 0)
        say("the --on-finish command failed with status %d", WEXITSTATUS(status));
    sigprocmask(SIG_SETMASK, &before, NULL);
}

void hook_run(const char *command, const json_t *report, const char *summary, const char *report_path,
              struct tb_notifier *notifier)
{
    struct tb_strv variables = {0};

    tb_result_fields(report, &variables);
    tb_vars_set(&variables, "TBUILD_SUMMARY", summary);
    tb_vars_set(&variables, "TBUILD_REPORT", report_path ? report_path : "");
    run(command, &variables, notifier);
    tb_strv_done(&variables);
}
