/* exhaustion.h: what to do when memory is about to run out, and nothing is left to evict. */
#ifndef TBUILD_GOVERNOR_EXHAUSTION_H
#define TBUILD_GOVERNOR_EXHAUSTION_H

#include "state.h"

void exhaustion_face(struct tb_governor *governor);
/* Whether the job still waits for other programs to give memory back. */
bool exhaustion_is_awaiting(const struct tb_governor *governor, const struct tb_job *job);

#endif
