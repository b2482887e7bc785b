#include "stall.h"

enum {
    IDLE_PATIENCE_MS = 10000,
    BUSY_PATIENCE_MS = 600000, /* a job that spins while it waits looks like one that computes */
    WORK_SHARE = 10,           /* a job that polls uses far less than a tenth of its time */
};

void tb_stall_reset(struct tb_stall *stall, uint64_t now_ms)
{
    stall->advanced_ms = stall->computed_ms = now_ms;
    stall->work_ms = 0;
}

void tb_stall_add_work(struct tb_stall *stall, uint64_t work_ms, uint64_t now_ms)
{
    stall->work_ms += work_ms;
    if (stall->work_ms < IDLE_PATIENCE_MS / WORK_SHARE)
        return;
    stall->computed_ms = now_ms;
    stall->work_ms = 0;
}

bool tb_stall_is_overdue(const struct tb_stall *stall, uint64_t now_ms)
{
    return now_ms - stall->advanced_ms >= BUSY_PATIENCE_MS;
}

/* Thrashing explains a lack of progress, and another job would make it worse. */
bool tb_stall_is_due(const struct tb_stall *stall, bool thrashing, uint64_t now_ms)
{
    return tb_stall_is_overdue(stall, now_ms) || (!thrashing && now_ms - stall->computed_ms >= IDLE_PATIENCE_MS);
}
