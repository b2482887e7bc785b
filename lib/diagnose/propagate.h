/* propagate.h: which failures ended the build. A failure counts when each tool above it passes it on, and was tolerated
 * when the build went on to fail for another reason, or not at all. */
#ifndef TBUILD_DIAGNOSE_PROPAGATE_H
#define TBUILD_DIAGNOSE_PROPAGATE_H

#include "tool_failures.h"

enum { MAKE_FAILURE_STATUS = 2, REPORTERS_MAX = 12 };

/* A tool's word that a job has failed. */
struct verdict {
    enum tool tool;
    enum role role;     /* of a wrapper's line */
    const char *target; /* or empty */
    int level, status;
    bool generated;
    bool restarted;      /* the job began after the last make of this level had failed, so this make is another */
    uint64_t line, work; /* when it was given */
    uint64_t job_line;   /* where the output of the ninja job that holds it begins, or 0 */
    struct tb_progress progress;
};

struct cascade {
    struct reporter reporters[REPORTERS_MAX]; /* the last spoke last */
    size_t count;
};

/* Takes the job's best clue, if any. Returns true when it keeps it, false when the verdict only passes a failure on. */
bool cascade_add(struct cascade *cascade, const struct verdict *verdict, struct clue *clue);
/* The latest reporter of this tool and level that spoke after the line, or NULL. */
struct reporter *cascade_find(struct cascade *cascade, enum tool tool, int level, uint64_t after);
/* make -k says that all the failures of its level were its own. Returns it, with them. */
struct reporter *cascade_gather(struct cascade *cascade, struct reporter *make, uint64_t after);
/* A make of this level has ignored a failed recipe, and with it the sub-make that the recipe ran. */
void cascade_ignore(struct cascade *cascade, int level, uint64_t work);
/* Whether a tool is waiting for its jobs after a failure, and so may be having them ended. */
bool cascade_is_doomed(const struct cascade *cascade, enum role death, uint64_t work);
/* Whether the build went on after the last failure, and nothing says that it failed. */
bool cascade_recovered(const struct cascade *cascade, uint64_t work);
/* Whether the last failure stands, and nothing tells why. */
bool cascade_lacks_cause(const struct cascade *cascade, uint64_t work);
/* Gathers the failures that ended the build, best cause first. NULL when there are none. */
const struct reporter *cascade_conclude(struct cascade *cascade);
void cascade_done(struct cascade *cascade);

#endif
