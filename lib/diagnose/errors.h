/* errors.h: the clues that no verdict has confirmed yet. Under make, a job's errors and the verdict on it can lie
 * hundreds of lines apart, among other jobs' output and errors that were tolerated. */
#ifndef TBUILD_DIAGNOSE_ERRORS_H
#define TBUILD_DIAGNOSE_ERRORS_H

#include "error.h"

enum { ERRORS_MAX = 16 };

struct errors {
    struct error *items[ERRORS_MAX]; /* oldest first; the best one for each unit of each burst */
    size_t count;
    uint64_t group;
    uint64_t settled_line; /* up to here, verdicts have taken what was theirs */
    struct error *open;    /* the one that the next lines are context for, or NULL */
};

/* Considers the latest line, whose whole text is `text`. Returns its clue, or NULL when a better one stands. */
struct error *errors_offer(struct errors *errors, const struct line_history *history, const char *text, enum role role,
                           enum origin origin, uint64_t work);
/* The latest, unless a verdict has passed since. */
struct error *errors_latest(const struct errors *errors);
/* `for_good`: the tool said so itself, and was not merely interrupted by another's line. */
void errors_end_group(struct errors *errors, bool for_good);
/* The likeliest cause of this target's failure, or NULL. The target may be empty. */
struct error *errors_choose(const struct errors *errors, const char *target);
/* Whether the build went on after the clue, so that later and weaker evidence about this target outweighs it. */
bool error_is_stale(const struct error *error, const char *target, uint64_t work);
/* Hands a clue over to the caller. */
void errors_remove(struct errors *errors, struct error *error);
/* After a verdict at this line, forgets all but what a later verdict can claim by its target's name. */
void errors_settle(struct errors *errors, uint64_t line);
/* Forgets all up to this line. */
void errors_clear(struct errors *errors, uint64_t line);

#endif
