#include "headroom.h"
#include "suite.h"

static const struct {
    const char *why;
    struct tb_memory later; /* a second after a calm sample */
    bool thrashing, exhausted;
} rows[] = {
    {"stalls while scarce", {.available_kib = 300 * MIB, .has_psi = true, .stalled_us = 500000}, true, false},
    {"stalls of a cold start", {.available_kib = 3000 * MIB, .has_psi = true, .stalled_us = 500000}, false, false},
    {"faults on Linux 4.9", {.available_kib = 300 * MIB, .major_faults = 300}, true, false},
    {"a few faults", {.available_kib = 300 * MIB, .major_faults = 20}, false, false},
    {"a fifth of the time stalled", {.available_kib = 300 * MIB, .has_psi = true, .stalled_us = 200000}, false, false},
    {"a little more", {.available_kib = 300 * MIB, .has_psi = true, .stalled_us = 200010}, true, false},
    {"100 faults a second", {.available_kib = 300 * MIB, .major_faults = 100}, false, false},
    {"101", {.available_kib = 300 * MIB, .major_faults = 101}, true, false},
    {"a quarter is free", {.available_kib = 1024 * MIB, .major_faults = 300}, false, false},
    {"less is", {.available_kib = 1023 * MIB, .major_faults = 300}, true, false},
    {"a quarter of a cgroup is free",
     {.available_kib = 3000 * MIB, .limit_kib = 400 * MIB, .limit_free_kib = 100 * MIB, .major_faults = 300},
     false,
     false},
    {"less of it is",
     {.available_kib = 3000 * MIB, .limit_kib = 400 * MIB, .limit_free_kib = 99 * MIB, .major_faults = 300},
     true,
     false},
    {"just above the brink", {.available_kib = 28 * MIB}, false, false},
    {"the brink", {.available_kib = 27 * MIB}, false, true},
    {"thrashing at three times that", {.available_kib = 84 * MIB, .major_faults = 300}, true, false},
    {"the last of the swap", {.disk_swap_free_kib = 14 * MIB, .zram_free_kib = 14 * MIB}, false, true},
    {"a little more of both kinds", {.disk_swap_free_kib = 15 * MIB, .zram_free_kib = 15 * MIB}, false, false},
    {"near it and thrashing", {.available_kib = 60 * MIB, .major_faults = 300}, true, true},
    {"near it and calm", {.available_kib = 60 * MIB}, false, false},
    {"swap is left", {.available_kib = 0, .disk_swap_free_kib = 500 * MIB}, false, false},
    {"a full cgroup", {.available_kib = 3000 * MIB, .limit_kib = 500 * MIB}, false, false},
};

START_TEST(judges_a_sample)
{
    struct tb_headroom headroom = {0};
    struct tb_memory memory = rows[_i].later;

    tb_headroom_update(&headroom, &(struct tb_memory){.total_kib = 4096 * MIB, .available_kib = 3000 * MIB}, 0);
    memory.total_kib = 4096 * MIB;
    tb_headroom_update(&headroom, &memory, 1000);
    ck_assert_msg(headroom.thrashing == rows[_i].thrashing && headroom.exhausted == rows[_i].exhausted, "%s",
                  rows[_i].why);
}
END_TEST

START_TEST(swap_is_not_spare_and_a_cgroup_binds)
{
    struct tb_headroom headroom = {0};
    struct tb_memory memory = {.total_kib = 4096 * MIB, .available_kib = 1192 * MIB, .zram_free_kib = 2048 * MIB};

    tb_headroom_update(&headroom, &memory, 0);
    ck_assert_int_eq(headroom.spare_kib, 1000 * MIB);
    memory.limit_kib = 1200 * MIB;
    memory.limit_free_kib = 300 * MIB;
    tb_headroom_update(&headroom, &memory, 0);
    ck_assert_int_eq(headroom.spare_kib, 200 * MIB);
}
END_TEST

static const struct {
    uint64_t total_mib, limit_mib, reserve_mib;
} reserves[] = {{1024, 0, 96}, {65536, 0, 1024}, {65536, 120, 16}, {65536, 1200, 100}, {65536, 12000, 512}};

START_TEST(keeps_a_reserve)
{
    struct tb_headroom headroom = {0};
    struct tb_memory memory = {.total_kib = reserves[_i].total_mib * MIB, .limit_kib = reserves[_i].limit_mib * MIB};

    memory.available_kib = memory.limit_kib > 0 ? memory.total_kib : 0;
    tb_headroom_update(&headroom, &memory, 0);
    ck_assert_int_eq(-headroom.spare_kib, reserves[_i].reserve_mib * MIB);
}
END_TEST

START_TEST(the_brink_of_a_large_machine_is_bounded)
{
    struct tb_headroom headroom = {0};

    tb_headroom_update(&headroom, &(struct tb_memory){.total_kib = 65536 * MIB, .available_kib = (75 + _i) * MIB}, 0);
    ck_assert(headroom.exhausted == !_i);
}
END_TEST

START_TEST(each_half_second_of_thrashing_raises_the_reserve_up_to_a_fifth)
{
    struct tb_headroom headroom = {0};
    struct tb_memory memory = {.total_kib = (_i ? 64000 : 3200) * MIB, .limit_kib = (_i ? 3200 : 0) * MIB};

    tb_headroom_update(&headroom, &memory, 1000);
    memory.major_faults = 500;
    tb_headroom_update(&headroom, &memory, 1499);
    ck_assert_uint_eq(headroom.extra_reserve_kib, 0);
    for (uint64_t window = 1; window <= 8; window++, memory.major_faults += 500) {
        tb_headroom_update(&headroom, &memory, 1000 + window * 500);
        ck_assert_uint_eq(headroom.extra_reserve_kib, TB_MIN(window * 100, 640) * MIB);
    }
    tb_headroom_update(&headroom, &memory, 15000);
    ck_assert_uint_eq(headroom.extra_reserve_kib, 320 * MIB);
}
END_TEST

START_TEST(old_stalls_are_not_counted_again)
{
    struct tb_headroom headroom = {0};
    struct tb_memory memory = {.total_kib = 4096 * MIB, .has_psi = true, .stalled_us = 9000000};

    tb_headroom_update(&headroom, &memory, 1000);
    tb_headroom_update(&headroom, &memory, 2000);
    ck_assert_uint_eq(headroom.extra_reserve_kib, 0);
}
END_TEST

START_TEST(thrashing_costs_room_until_calm_returns)
{
    struct tb_headroom headroom = {0};
    struct tb_memory memory = {.total_kib = 4096 * MIB, .available_kib = 492 * MIB};
    uint64_t now_ms = 0;

    for (; now_ms < 3000; now_ms += 500, memory.major_faults += 500)
        tb_headroom_update(&headroom, &memory, now_ms);
    ck_assert_int_lt(headroom.spare_kib, 0);
    for (; now_ms < 120000; now_ms += 500)
        tb_headroom_update(&headroom, &memory, now_ms);
    ck_assert_int_gt(headroom.spare_kib, 299 * MIB);
}
END_TEST

START_TEST(stays_above_earlyoom_only_while_swap_is_low)
{
    struct tb_memory memory = {8192 * MIB, 4000 * MIB, 2048 * MIB, _i ? 2048 * MIB : 0};
    struct tb_headroom headroom = {0};
    char *arguments[] = {(char *)"earlyoom", (char *)"-r", (char *)"3600", (char *)"-nm25,5", NULL};

    tb_earlyoom_parse(arguments, &memory, &memory.daemons);
    ck_assert(memory.daemons.earlyoom_memory_kib == 2048 * MIB && memory.daemons.earlyoom_swap_kib == 2048 * MIB / 10);
    tb_headroom_update(&headroom, &memory, 0);
    ck_assert_int_eq(headroom.spare_kib, (_i ? 4000 - 320 : 4000 - 2048 - 160) * MIB);
}
END_TEST

/* The jobs stall whenever they run. The average is the kernel's, and the limit Ubuntu's. */
START_TEST(rests_before_oomd_would_strike)
{
    struct tb_memory memory = {8192 * MIB, 100 * MIB, .daemons.has_oomd = _i, .has_psi = true};
    struct tb_headroom headroom = {0};
    uint64_t below_ms = 0, longest_above_ms = 0;
    double average = 0;

    for (uint64_t now_ms = 0; now_ms < 120000; now_ms += 100) {
        double stalled = now_ms < headroom.rest_until_ms ? 0 : 0.9;

        memory.stalled_us += stalled * 100000;
        average += (stalled - average) / 100;
        below_ms = average < 0.5 ? now_ms : below_ms;
        longest_above_ms = TB_MAX(longest_above_ms, now_ms - below_ms);
        tb_headroom_update(&headroom, &memory, now_ms);
    }
    ck_assert((longest_above_ms < 20000) == _i);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, stays_above_earlyoom_only_while_swap_is_low, 0, 2);
    tcase_add_loop_test(tests, rests_before_oomd_would_strike, 0, 2);
    ADD_ROWS(tests, judges_a_sample, rows);
    tcase_add_test(tests, swap_is_not_spare_and_a_cgroup_binds);
    ADD_ROWS(tests, keeps_a_reserve, reserves);
    tcase_add_loop_test(tests, the_brink_of_a_large_machine_is_bounded, 0, 2);
    tcase_add_loop_test(tests, each_half_second_of_thrashing_raises_the_reserve_up_to_a_fifth, 0, 2);
    tcase_add_test(tests, old_stalls_are_not_counted_again);
    tcase_add_test(tests, thrashing_costs_room_until_calm_returns);
}
