/* admission.h: which of the waiting jobs start. */
#ifndef TBUILD_GOVERNOR_ADMISSION_H
#define TBUILD_GOVERNOR_ADMISSION_H

#include "share.h"

enum { EVICTIONS_TO_PROTECT = 2 }; /* after so many it gets no head start, and others are evicted first */

void admission_decide(struct tb_governor *governor);

#endif
