/* errors.h: the clues that no verdict has confirmed yet. Under make, a job's errors and the verdict on it can lie
 * hundreds of lines apart, among other jobs' output and errors that were tolerated. */
#ifndef TBUILD_DIAGNOSE_ERRORS_H
#define TBUILD_DIAGNOSE_ERRORS_H

#include "error.h"

enum { SUSPECTS_MAX = 16 };

struct suspects {
    struct clue *clues[SUSPECTS_MAX]; /* oldest first; the best one for each unit of each burst */
    size_t count;
    uint64_t burst;
    uint64_t settled_line;  /* up to here, verdicts have taken what was theirs */
    struct clue *listening; /* the one that the next lines are context for, or NULL */
};

/* Considers the latest line, whose whole text is `text`. Returns its clue, or NULL when a better one stands. */
struct clue *suspects_offer(struct suspects *suspects, const struct recent *recent, const char *text, enum role role,
                            enum origin origin, uint64_t work);
/* The latest, unless a verdict has passed since. */
struct clue *suspects_latest(const struct suspects *suspects);
/* `for_good`: the tool said so itself, and was not merely interrupted by another's line. */
void suspects_end_burst(struct suspects *suspects, bool for_good);
/* The likeliest cause of this target's failure, or NULL. The target may be empty. */
struct clue *suspects_choose(const struct suspects *suspects, const char *target);
/* Whether the build went on after the clue, so that later and weaker evidence about this target outweighs it. */
bool clue_is_stale(const struct clue *clue, const char *target, uint64_t work);
/* Hands a clue over to the caller. */
void suspects_remove(struct suspects *suspects, struct clue *clue);
/* After a verdict at this line, forgets all but what a later verdict can claim by its target's name. */
void suspects_settle(struct suspects *suspects, uint64_t line);
/* Forgets all up to this line. */
void suspects_clear(struct suspects *suspects, uint64_t line);

#endif
