#include "disk_space.h"

enum {
    SHORTEST_TREND_MS = 60000,
    NOTICE_MS = 60 * 60000,
    LOW_KIB = 200 << 10, /* one of PyTorch's libraries can be this large */
    FULL_KIB = 32 << 10,
    SUSPECT_KIB = 2 << 20, /* a job that fails removes what it wrote, which may be much */
    USEFUL_KIB = 1 << 10,
};

uint64_t tb_disk_space_lasts_ms(const struct tb_disk_space *disk, uint64_t now_ms)
{
    double used_kib = disk->most_free_kib - disk->free_kib, span_ms = now_ms - disk->most_free_ms;

    return used_kib > 0 && span_ms >= SHORTEST_TREND_MS ? (uint64_t)(disk->free_kib * span_ms / used_kib) : UINT64_MAX;
}

bool tb_disk_space_is_short(const struct tb_disk_space *disk, uint64_t free_kib)
{
    return !disk->has_given_up && free_kib < SUSPECT_KIB;
}

/* A disk that was nearly full from the start may well be enough, so most of its room must have gone since. */
static uint64_t full_below_kib(const struct tb_disk_space *disk)
{
    return TB_MIN(FULL_KIB, disk->most_free_kib / 64);
}

enum tb_disk_news tb_disk_space_update(struct tb_disk_space *disk, uint64_t free_kib, bool job_has_failed,
                                       uint64_t patience_ms, uint64_t now_ms)
{
    disk->free_kib = free_kib;
    if (free_kib >= disk->most_free_kib) {
        disk->most_free_kib = free_kib;
        disk->most_free_ms = now_ms;
    }
    if (disk->is_holding) {
        disk->has_given_up = free_kib < disk->enough_kib && now_ms >= disk->held_until_ms;
        disk->is_holding = free_kib < disk->enough_kib && !disk->has_given_up;
        return disk->is_holding ? TB_DISK_NO_NEWS : disk->has_given_up ? TB_DISK_GIVEN_UP : TB_DISK_HAS_ROOM;
    }
    if (tb_disk_space_is_short(disk, free_kib) && (job_has_failed || free_kib < full_below_kib(disk))) {
        disk->is_holding = disk->warned = true;
        disk->enough_kib = free_kib + TB_MAX(full_below_kib(disk), USEFUL_KIB);
        disk->held_until_ms = now_ms + patience_ms;
        return TB_DISK_FULL;
    }
    if (disk->warned || (free_kib >= LOW_KIB && tb_disk_space_lasts_ms(disk, now_ms) > NOTICE_MS))
        return TB_DISK_NO_NEWS;
    disk->warned = true;
    return TB_DISK_FILLING;
}
