/* seen_errors.h: the errors of the whole log, whatever became of them. The list is bounded, and once it holds an error
 * it is never empty again: that is why a log with an error in it cannot read as having none. */
#ifndef TBUILD_DIAGNOSE_SEEN_ERRORS_H
#define TBUILD_DIAGNOSE_SEEN_ERRORS_H

#include "error.h"

struct seen_errors {
    struct error *items[TB_PASSED_OVER_MAX]; /* in the order of their lines */
    size_t count;
};

/* Keeps a reference. When the list is full, the weakest error gives way, and of equals neither the first nor the last.
 */
void seen_errors_add(struct seen_errors *seen, struct error *error);
/* make has left this folder, so it is that of the failures since it last left one. */
void seen_errors_set_folder(struct seen_errors *seen, const char *folder);
void seen_errors_done(struct seen_errors *seen);

#endif
