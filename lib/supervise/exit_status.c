#include "exit_status.h"
#include "tbuild/supervise.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

static const struct tb_verdict verdicts[] = {
    [TB_REASON_EXITED] = {"failed", 1, NULL},
    [TB_REASON_CANNOT_RUN] = {"failed", EXIT_NOT_EXECUTABLE, "cannot-run"},
    [TB_REASON_CANNOT_SUPERVISE] = {"failed", EXIT_TBUILD, "cannot-supervise"},
    [TB_REASON_CANCELLED] = {"cancelled", 128, NULL},
    [TB_REASON_TIMEOUT] = {"timeout", EXIT_TIMEOUT, NULL},
    [TB_REASON_ERROR_LINE] = {"failed", 1, NULL},
    [TB_REASON_HUNG] = {"failed", 1, "hung"},
    [TB_REASON_JOB_TOO_BIG] = {"failed", 1, "job-too-big"},
    [TB_REASON_TOO_MANY_JOBS] = {"failed", 1, "out-of-memory"},
};

/* An interrupted ninja exits with 2, or from 1.13 with 130. If our SIGTERM is still pending then, it dies of that. */
static bool is_our_doing(const struct tb_fate *fate, int status)
{
    return (fate->interrupted_make && status == 128 + SIGTERM) ||
           (fate->interrupted_ninja && (status == 2 || status == 128 + SIGINT || status == 128 + SIGTERM));
}

struct tb_verdict tb_verdict_of(const struct tb_fate *fate)
{
    struct tb_verdict verdict = verdicts[fate->reason];

    if (fate->reason == TB_REASON_CANCELLED) {
        verdict.exit_status += fate->detail;
    } else if (fate->reason == TB_REASON_CANNOT_RUN && fate->detail == ENOENT) {
        verdict.exit_status = EXIT_NOT_FOUND;
    } else if (fate->reason == TB_REASON_EXITED) {
        int status = WIFSIGNALED(fate->detail) ? 128 + WTERMSIG(fate->detail) : WEXITSTATUS(fate->detail);

        if (status == 0)
            verdict.outcome = "ok";
        if (!is_our_doing(fate, status))
            verdict.exit_status = status;
        if (WIFSIGNALED(fate->detail) && verdict.exit_status == status)
            verdict.stop_kind = "signal";
    }
    return verdict;
}
