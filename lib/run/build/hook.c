#include "hook.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LIMIT_MS = 600000, /* a mail server that never answers must not keep tomorrow's timer from firing */
    WATCHDOG_MS = 1000,
};

static void prepare(void *unused)
{
    (void)unused;
    signal(SIGHUP, SIG_IGN); /* it is in tbuild's process group, and is wanted most when the link has dropped */
    if (tb_rights_caller() && tb_rights_become(*tb_rights_caller()) < 0)
        _exit(EXIT_NOT_EXECUTABLE);
}

/* Returns the wait status. */
static int await(pid_t hook, struct tb_notifier *notifier)
{
    int status = 0;

    for (uint64_t until_ms = tb_clock_ms() + LIMIT_MS; waitpid(hook, &status, WNOHANG) == 0;) {
        if (tb_clock_ms() >= until_ms)
            kill(hook, SIGKILL);
        tb_loop_wait(-1, WATCHDOG_MS);
        tb_notify_alive(notifier, NULL);
    }
    return status;
}

void hook_run(const char *command, const struct tb_run_result *result, const char *summary, const char *report_path,
              struct tb_notifier *notifier)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv variables = {0}, fields = {0};
    const char *words[] = {"sh", "-c", command, NULL};

    tb_strv_add_all(&variables, environ);
    tb_result_fields(result, &fields);
    for (size_t i = 0; i < fields.count; i++)
        tb_vars_put(&variables, fields.items[i]);
    tb_vars_set(&variables, "TBUILD_SUMMARY", summary);
    tb_vars_set(&variables, "TBUILD_REPORT", report_path ? report_path : "");

    pid_t hook = tb_spawn(
        &(struct tb_spawn){(char **)words, "/bin/sh", variables.items, .input = TB_DEV_NULL, .prepare = prepare});
    int status = hook > 0 ? await(hook, notifier) : 0;
    if (hook < 0)
        tb_say("cannot run the --on-finish command: %s", strerror(-hook));
    else if (WIFSIGNALED(status))
        tb_say("the --on-finish command was ended: %s", strsignal(WTERMSIG(status)));
    else if (status != 0)
        tb_say("the --on-finish command failed with status %d", WEXITSTATUS(status));
}
