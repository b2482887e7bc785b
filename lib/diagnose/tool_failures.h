/* tool_failures.h: one process of one tool, with the failures that it has reported and that none above has passed on.
 */
#ifndef TBUILD_DIAGNOSE_TOOL_FAILURES_H
#define TBUILD_DIAGNOSE_TOOL_FAILURES_H

#include "error.h"

enum tool { TOOL_MAKE, TOOL_NINJA, TOOL_CMAKE, TOOL_WRAPPER };

struct failure {
    struct clue *clue; /* or NULL */
    char *target;      /* or NULL */
    struct tb_progress progress;
};

enum { FAILURES_MAX = 1 + TB_OTHER_FAILURES_MAX };

struct reporter {
    enum tool tool;
    int level;
    bool waiting;                          /* for its other jobs, so it may report more */
    bool jobs_ended;                       /* and has reported their deaths, so it is about to exit */
    bool generated;                        /* its makefile tolerates nothing */
    enum role wrapped;                     /* the strongest word of a wrapper on it, or ROLE_NONE */
    uint64_t line, work;                   /* of the last word on it */
    struct failure failures[FAILURES_MAX]; /* the best cause first */
    size_t count;
};

/* Takes the failure over. One error that fails many jobs is one failure. */
void reporter_add(struct reporter *reporter, struct failure failure);
/* Takes the child's failures over. Those that lack a target get this one, which may be empty. */
void reporter_adopt(struct reporter *parent, struct reporter child, const char *target);
/* make says that it waits for its other jobs. */
void reporter_waits(struct reporter *make);
void reporter_exits(struct reporter *reporter, uint64_t work);
bool reporter_has_cause(const struct reporter *reporter);
/* Whether its tool has not exited, or has exited into a makefile that is bound to pass the failure on. */
bool reporter_is_unfinished(const struct reporter *reporter);
/* Whether the build has gone on since, as it does after a failure that is tolerated. */
bool reporter_is_left_behind(const struct reporter *reporter, uint64_t work);
void reporter_done(struct reporter *reporter);

bool failure_repeats(const struct failure *a, const struct failure *b);

#endif
