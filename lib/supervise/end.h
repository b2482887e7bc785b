/* end.h: why an attempt ends, and what that makes of its result. Pure. */
#ifndef TBUILD_SUPERVISE_END_H
#define TBUILD_SUPERVISE_END_H

#include "tbuild/supervise.h"

enum tb_end_reason {
    TB_END_NOT_YET,
    TB_END_EXITED, /* of its own accord */
    TB_END_CANNOT_RUN,
    TB_END_CANNOT_SUPERVISE,
    TB_END_CANCELLED,
    TB_END_TIMEOUT,
    TB_END_ERROR_LINE, /* --stop=eager */
    TB_END_HUNG,
    TB_END_JOB_TOO_BIG,
    TB_END_CROWDED_OUT,
    TB_END_TOO_MANY_JOBS,
    TB_END_STOPPED_TOO_EARLY, /* the command went on without the product of a job that tbuild had ended */
};

/* A part of the supervisor returns one to have the build stopped. */
struct tb_end {
    enum tb_end_reason reason;
    int detail;             /* EXITED: the wait status. CANNOT_RUN, CANNOT_SUPERVISE: errno. CANCELLED: the signal */
    char *text;             /* for the stop reason; owned, or NULL */
    struct tb_strv advice;  /* each a text, or the "@name" of advice that rules share */
    bool interrupted_ninja; /* tbuild ended the jobs of a ninja without the gate, which then exits as interrupted */
    bool killed_alone;      /* a job was killed for good, although it ran alone */
};

struct tb_exit {
    enum tb_outcome outcome;
    int status;
    const char *stop_kind; /* NULL where the log tells the story */
};

struct tb_end tb_end_stopped_too_early(const char *product);
struct tb_exit tb_end_exit(const struct tb_end *end);
/* Ends the diagnosis, and joins it with what only the supervisor knows. */
void tb_end_conclude(const struct tb_end *end, const char *program, const struct tb_strv *environment,
                     struct tb_diagnoser *diagnoser, struct tb_run_result *result);
void tb_end_done(struct tb_end *end);

#endif
