/* tool_failures.h: one process of one tool, with the failures that it has reported and none above it has passed on. */
#ifndef TBUILD_DIAGNOSE_TOOL_FAILURES_H
#define TBUILD_DIAGNOSE_TOOL_FAILURES_H

#include "error.h"

/* A wrapper is whatever else runs a build and reports its failure: pip, cargo, Docker, a script. */
enum tool_kind { TOOL_MAKE, TOOL_NINJA, TOOL_CMAKE, TOOL_WRAPPER };

struct failure {
    struct error *error; /* or NULL */
    char *target;        /* or NULL */
    struct tb_progress progress;
};

enum { FAILURES_MAX = 1 + TB_OTHER_FAILURES_MAX };

struct tool_failures {
    enum tool_kind kind;
    int level;
    bool waiting;                          /* for its other jobs, so it may report more */
    bool jobs_ended;                       /* and has reported their deaths, so it is about to exit */
    bool generated;                        /* its makefile tolerates nothing */
    enum tb_control wrapped;               /* the most that a wrapper has said of its failure */
    uint64_t line, work;                   /* of the last notice about it */
    struct failure failures[FAILURES_MAX]; /* the best cause first */
    size_t count;
};

/* Takes the failure over. One error that fails many jobs is one failure. */
void tool_add_failure(struct tool_failures *tool, struct failure failure);
/* Takes the child's failures over. Those that lack a target get this one, which may be empty. */
void tool_adopt(struct tool_failures *parent, struct tool_failures child, const char *target);
/* make says that it waits for its other jobs. */
void tool_waits(struct tool_failures *make);
void tool_exits(struct tool_failures *tool, uint64_t work);
bool tool_has_cause(const struct tool_failures *tool);
/* Whether it has not exited, or has exited into a makefile that is bound to pass the failure on. */
bool tool_is_unfinished(const struct tool_failures *tool);
/* Whether the build has gone on since its failure. */
bool tool_was_tolerated(const struct tool_failures *tool, uint64_t work);
void tool_done(struct tool_failures *tool);

bool failure_repeats(const struct failure *a, const struct failure *b);

#endif
