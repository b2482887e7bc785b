/* disk_space.h: when to warn of a disk that fills, and when to hold jobs back for it. Pure. */
#ifndef TBUILD_SUPERVISE_DISK_SPACE_H
#define TBUILD_SUPERVISE_DISK_SPACE_H

#include "tbuild/base.h"

enum tb_disk_news {
    TB_DISK_NO_NEWS,
    TB_DISK_FILLING,
    TB_DISK_FULL,     /* jobs are held from now on */
    TB_DISK_HAS_ROOM, /* and no longer */
    TB_DISK_GIVEN_UP, /* likewise, and they will not be again */
};

/* Zeroed, it has seen nothing. */
struct tb_disk_space {
    uint64_t free_kib, most_free_kib, most_free_ms;
    uint64_t enough_kib, held_until_ms;
    bool warned, is_holding, has_given_up;
};

/* `job_has_failed`: for want of room, on some disk. `patience_ms` is the longest that jobs are held. */
enum tb_disk_news tb_disk_space_update(struct tb_disk_space *disk, uint64_t free_kib, bool job_has_failed,
                                       uint64_t patience_ms, uint64_t now_ms);
/* Whether it could be this disk on which a job has found no room, and waiting could help. */
bool tb_disk_space_is_short(const struct tb_disk_space *disk, uint64_t free_kib);
uint64_t tb_disk_space_lasts_ms(const struct tb_disk_space *disk, uint64_t now_ms); /* at the rate so far */

#endif
