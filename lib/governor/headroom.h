/* headroom.h: how much more the machine can give, going by its memory samples. */
#ifndef TBUILD_GOVERNOR_HEADROOM_H
#define TBUILD_GOVERNOR_HEADROOM_H

#include "tbuild/sys.h"

#define MIB ((uint64_t)1024) /* in KiB */

struct tb_headroom {
    int64_t spare_kib; /* above the reserve; negative once that is being eaten */
    uint64_t total_kib;
    uint64_t margin_kib;    /* how much of the reserve can be eaten before something kills a job */
    uint64_t rest_until_ms; /* no job may run before, or systemd-oomd would end the build */
    bool machine_is_short;  /* and not just a cgroup */
    bool thrashing;
    bool exhausted; /* RAM and swap are both about to run out */

    uint64_t extra_reserve_kib;
    double stalled_percent; /* an average over ten seconds, like the kernel's */
    struct {
        bool open;
        uint64_t began_ms, stalled_us, major_faults;
    } window;
};

void tb_headroom_update(struct tb_headroom *headroom, const struct tb_memory *memory, uint64_t now_ms);

#endif
