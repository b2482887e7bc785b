/* earlier.h: the error that ended a build may only follow from an earlier one, which is then the better cause. */
#ifndef TBUILD_DIAGNOSE_EARLIER_H
#define TBUILD_DIAGNOSE_EARLIER_H

#include "advice.h"
#include "seen_errors.h"

/* Returns the failure itself, or the one that it follows from. The result owns nothing. */
struct failure earlier_failure(struct adviser *adviser, const struct seen_errors *seen, const struct failure *failure);

#endif
