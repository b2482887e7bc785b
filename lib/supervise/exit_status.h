/* exit_status.h: how an attempt ended, as an outcome and an exit status. Pure. */
#ifndef TBUILD_SUPERVISE_EXIT_STATUS_H
#define TBUILD_SUPERVISE_EXIT_STATUS_H

#include "tbuild/base.h"

enum tb_reason {
    TB_REASON_EXITED, /* of its own accord */
    TB_REASON_CANNOT_RUN,
    TB_REASON_CANNOT_SUPERVISE,
    TB_REASON_CANCELLED,
    TB_REASON_TIMEOUT,
    TB_REASON_ERROR_LINE, /* --stop=eager */
    TB_REASON_HUNG,
    TB_REASON_JOB_TOO_BIG,
    TB_REASON_TOO_MANY_JOBS,
};

struct tb_fate {
    enum tb_reason reason;
    int detail; /* EXITED: the wait status. CANNOT_RUN: errno. CANCELLED: the signal */
    /* A failed tool that the gate could not reach was sent SIGTERM, and exits as if it were interrupted. */
    bool interrupted_make, interrupted_ninja;
};

struct tb_verdict {
    const char *outcome;
    int exit_status;
    const char *stop_kind; /* NULL where the log tells the story */
};

struct tb_verdict tb_verdict_of(const struct tb_fate *fate);

#endif
