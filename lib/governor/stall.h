/* stall.h: notices that the running jobs are getting nowhere, as when they wait for one that is held back. */
#ifndef TBUILD_GOVERNOR_STALL_H
#define TBUILD_GOVERNOR_STALL_H

#include "tbuild/base.h"

struct tb_stall {
    uint64_t advanced_ms; /* when a known job last started, grew or ended */
    uint64_t computed_ms; /* or had computed for long enough to count */
    uint64_t work_ms;     /* since then */
};

void tb_stall_reset(struct tb_stall *stall, uint64_t now_ms);
void tb_stall_add_work(struct tb_stall *stall, uint64_t work_ms, uint64_t now_ms);
bool tb_stall_is_overdue(const struct tb_stall *stall, uint64_t now_ms); /* however busy the jobs look */
bool tb_stall_is_due(const struct tb_stall *stall, bool thrashing, uint64_t now_ms);

#endif
