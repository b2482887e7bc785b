/* errors.h: the errors that no failed job has claimed yet. Under make, a job's errors and the notice of its failure can
 * lie hundreds of lines apart, among other jobs' output and errors that were tolerated. */
#ifndef TBUILD_DIAGNOSE_ERRORS_H
#define TBUILD_DIAGNOSE_ERRORS_H

#include "error.h"

enum { ERRORS_MAX = 16 };

/* A group is the errors with no step of the build between them: most likely those of one run of one tool. */
struct errors {
    struct error *items[ERRORS_MAX]; /* oldest first; the best one for each unit of each group */
    size_t count;
    uint64_t group;
    uint64_t settled_line; /* up to here, failed jobs have claimed what was theirs */
    struct error *open;    /* the one that the next lines are context for, or NULL */
};

/* Adds the latest line, whose whole text is `text`. Returns its error, or NULL when a better one stands. */
struct error *errors_add(struct errors *errors, const struct line_history *history, const char *text,
                         struct tb_role role, enum error_form form, uint64_t work);
/* The latest, unless a job has failed since. */
struct error *errors_latest(const struct errors *errors);
void errors_next_group(struct errors *errors);
/* The same, when the group's tool is known to have ended, and was not merely interrupted by another's line. */
void errors_finish_group(struct errors *errors);
/* The likeliest cause of this target's failure, or NULL. The target may be empty. */
struct error *errors_choose(const struct errors *errors, const char *target);
/* Each accepts NULL. The first hands the error over to the caller, and the second frees it. */
void errors_remove(struct errors *errors, struct error *error);
void errors_forget(struct errors *errors, struct error *error);
/* After a failure at this line, forgets all but what a later failure can claim by its target's name. */
void errors_settle(struct errors *errors, uint64_t line);
/* Forgets all up to this line. */
void errors_clear(struct errors *errors, uint64_t line);

#endif
