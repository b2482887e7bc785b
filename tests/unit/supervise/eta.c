#include "monitor/monitor.h"
#include "suite.h"

/* Each is ten seconds after the build began at 0 of 100, and a remembered job has run if there is any. */
static const struct {
    const char *why;
    struct tb_progress progress;
    struct tb_work work;
    int64_t left_ms;
} paces[] = {
    {"no progress yet", {0, 100, 0}, {0}, -1},
    {"too little of a build that is not remembered", {4, 100, 4}, {4, 20000}, -1},
    {"as little of one that is", {4, 100, 4}, {4, 20000, 96, 80000}, 40000},
    {"running jobs have done a part", {50, 100, 50}, {50, 20000, 50, 60000, 20000}, 10000},
    {"one of them needs longer than all the rest", {50, 100, 50}, {50, 20000, 50, 60000, 0, 45000}, 45000},
    {"no jobs to go by", {25, 100, 25}, {0}, 30000},
    {"make's percentage", {0, 0, 50}, {10, 20000}, 10000},
    {"the rest is remembered as three times as slow", {50, 100, 50}, {50, 20000, 50, 60000}, 30000},
    {"half of the rest is remembered", {50, 100, 50}, {50, 20000, 25, 30000}, 20000},
};

START_TEST(time_left)
{
    struct tb_pace pace = {0};

    tb_pace_update(&pace, (struct tb_progress){0, 100, 0}, (struct tb_work){0}, 0);
    pace.has_run_remembered_job = true;
    struct tb_time_left left = tb_pace_update(&pace, paces[_i].progress, paces[_i].work, 10000);
    int64_t left_ms = left.is_known ? (int64_t)left.likely_ms : -1;
    ck_assert_msg(left_ms == paces[_i].left_ms, "%s: %lld", paces[_i].why, (long long)left_ms);
}
END_TEST

START_TEST(a_second_stage_starts_afresh)
{
    struct tb_pace pace = {0};

    tb_pace_update(&pace, (struct tb_progress){0, 0, _i ? 10 : 90}, (struct tb_work){0}, 0);
    if (_i)
        tb_pace_update(&pace, (struct tb_progress){.percent = -1}, (struct tb_work){0}, 1000);
    tb_pace_update(&pace, (struct tb_progress){0, 0, 0}, (struct tb_work){0}, 500000);
    ck_assert_int_eq(tb_pace_update(&pace, (struct tb_progress){0, 0, 50}, (struct tb_work){0}, 510000).likely_ms,
                     10000);
}
END_TEST

START_TEST(only_what_is_not_remembered_is_in_doubt)
{
    struct tb_pace pace = {0};

    tb_pace_update(&pace, (struct tb_progress){0, 100, 0}, (struct tb_work){0}, 0);
    tb_pace_update(&pace, (struct tb_progress){1, 100, 1}, (struct tb_work){.begun_ms = 1}, 1000);
    struct tb_time_left left = tb_pace_update(&pace, (struct tb_progress){50, 100, 50},
                                              (struct tb_work){50, 20000, _i * 50, _i * 20000}, 10000);
    ck_assert(_i ? left.low_ms == 10000 && left.high_ms == 10000 : left.low_ms < 8000 && left.high_ms > 15000);
}
END_TEST

START_TEST(a_resumed_build_goes_by_the_jobs_that_run)
{
    struct tb_pace pace = {0};
    struct tb_work work = {.outstanding_jobs = 20, .outstanding_ms = 600000, .has_gated_job = true};

    tb_pace_update(&pace, (struct tb_progress){0, 100, 0}, work, 0);
    ck_assert(!tb_pace_update(&pace, (struct tb_progress){20, 100, 20}, work, 6000).is_known);
    work.jobs = 16;
    work.done_ms = 160000;
    struct tb_time_left left = tb_pace_update(&pace, (struct tb_progress){36, 100, 36}, work, 100000);
    ck_assert_double_eq_tol(left.likely_ms, 400000, 10);
    ck_assert_uint_gt(left.high_ms, 2 * left.low_ms);
}
END_TEST

START_TEST(a_job_weighs_by_the_jobs_that_it_keeps_out)
{
    ck_assert_uint_eq(tb_job_weight_ms(1000, 100, 200), 1000);
    ck_assert_uint_eq(tb_job_weight_ms(1000, 600, 200), 3000);
    ck_assert_uint_eq(tb_job_weight_ms(1000, 600, 0), 1000);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, time_left, paces);
    tcase_add_loop_test(tests, a_second_stage_starts_afresh, 0, 2);
    tcase_add_test(tests, a_resumed_build_goes_by_the_jobs_that_run);
    tcase_add_loop_test(tests, only_what_is_not_remembered_is_in_doubt, 0, 2);
    tcase_add_test(tests, a_job_weighs_by_the_jobs_that_it_keeps_out);
}
