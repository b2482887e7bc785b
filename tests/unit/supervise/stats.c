#include "memory/stats.h"
#include "suite.h"

static struct tb_stats stats;

static json_t *describe(void)
{
    json_t *report = json_object();

    tb_stats_describe(&stats, &(struct tb_governor_state){0}, 0, report);
    return report;
}

START_TEST(twenty_hours_keep_their_peak_and_evictions)
{
    json_t *value;
    size_t at;
    json_int_t evictions = 0;

    for (unsigned second = 0; second < 72000; second++)
        tb_stats_add_sample(&stats, second * 1000ULL, second == 25600 ? 999 : 1,
                            &(struct tb_governor_state){.evictions = second / 1000});
    json_t *report = describe(), *timeline = json_object_get(report, "timeline");
    ck_assert_int_eq(tb_json_get_number(timeline, "step_seconds"), 256);
    ck_assert_uint_eq(json_array_size(json_object_get(timeline, "memory_kib")), 282);
    ck_assert_int_eq(json_integer_value(json_array_get(json_object_get(timeline, "memory_kib"), 100)), 999);
    json_array_foreach(json_object_get(timeline, "evictions"), at, value)
        evictions += json_integer_value(value);
    ck_assert_int_eq(evictions, 71);
    json_decref(report);
}
END_TEST

START_TEST(ranks_keep_the_top)
{
    for (int i = 1; i <= 50; i++)
        tb_stats_add_job(&stats, "a.cc", i, 1000 * (100 - i));
    json_t *report = describe(), *heaviest = json_object_get(report, "heaviest");
    ck_assert_uint_eq(json_array_size(heaviest), TB_STATS_RANKS);
    ck_assert_int_eq(tb_json_get_number(json_array_get(heaviest, 19), "peak_kib"), 31);
    ck_assert_int_eq(tb_json_get_number(json_array_get(json_object_get(report, "slowest"), 0), "seconds"), 99);
    json_decref(report);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, twenty_hours_keep_their_peak_and_evictions);
    tcase_add_test(tests, ranks_keep_the_top);
}
