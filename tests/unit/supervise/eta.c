#include "monitor/eta.h"
#include "suite.h"

/* Each is ten seconds after the build began at 0 of 100. */
static const struct {
    const char *why;
    struct tb_progress progress;
    struct tb_work work;
    int64_t left_ms;
} paces[] = {
    {"no progress yet", {0, 100, 0}, {0}, -1},
    {"no jobs to go by", {25, 100, 25}, {0}, 30000},
    {"make's percentage", {0, 0, 50}, {10, 20000}, 10000},
    {"the rest is remembered as three times as slow", {50, 100, 50}, {50, 20000, 50, 60000}, 30000},
    {"half of the rest is remembered", {50, 100, 50}, {50, 20000, 25, 30000}, 20000},
};

START_TEST(time_left)
{
    struct tb_pace pace = {0};

    tb_pace_update(&pace, (struct tb_progress){0, 100, 0}, (struct tb_work){0}, 0);
    int64_t left_ms = tb_pace_update(&pace, paces[_i].progress, paces[_i].work, 10000);
    ck_assert_msg(left_ms == paces[_i].left_ms, "%s: %lld", paces[_i].why, (long long)left_ms);
}
END_TEST

START_TEST(a_second_stage_starts_afresh)
{
    struct tb_pace pace = {0};

    tb_pace_update(&pace, (struct tb_progress){0, 0, 100}, (struct tb_work){0}, 0);
    tb_pace_update(&pace, (struct tb_progress){0, 0, 0}, (struct tb_work){0}, 500000);
    ck_assert_int_eq(tb_pace_update(&pace, (struct tb_progress){0, 0, 50}, (struct tb_work){0}, 510000), 10000);
}
END_TEST

START_TEST(a_filling_disk_is_announced_once)
{
    enum { GIB = 1 << 20, MINUTE = 60000 };
    struct tb_disk_trend trend = {0}, small = {0};

    ck_assert(!tb_disk_trend_update(&trend, 20 * GIB, 0));
    ck_assert(!tb_disk_trend_update(&trend, 17 * GIB, 1000)); /* one large file is no trend */
    ck_assert(!tb_disk_trend_update(&trend, 10 * GIB, 60 * MINUTE));
    ck_assert(tb_disk_trend_update(&trend, 2 * GIB, 108 * MINUTE));
    ck_assert(!tb_disk_trend_update(&trend, 1 * GIB, 114 * MINUTE));
    ck_assert(tb_disk_trend_update(&small, GIB / 10, 0));
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, time_left, paces);
    tcase_add_test(tests, a_second_stage_starts_afresh);
    tcase_add_test(tests, a_filling_disk_is_announced_once);
}
