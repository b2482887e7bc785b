/* headroom.h: how much more the machine can give, going by its memory samples. */
#ifndef TBUILD_GOVERNOR_HEADROOM_H
#define TBUILD_GOVERNOR_HEADROOM_H

#include "tbuild/sys.h"

#define MIB ((uint64_t)1024) /* in KiB */

struct tb_headroom {
    int64_t spare_kib; /* above the reserve; negative once that is being eaten */
    bool thrashing;
    bool exhausted; /* RAM and swap are both about to run out */

    uint64_t extra_reserve_kib;
    struct {
        bool open;
        uint64_t began_ms, stalled_us, major_faults;
    } window;
};

void tb_headroom_update(struct tb_headroom *headroom, const struct tb_memory *memory, uint64_t now_ms);

#endif
