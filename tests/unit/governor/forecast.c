#include "forecast.h"
#include "suite.h"

#include <stdio.h>
#include <string.h>

enum { GUESS_KIB = 256 };

static const struct {
    const char *why;
    uint64_t neighbours_kib[3]; /* the latest last */
    struct tb_job job;
    uint64_t peak_kib;
} peaks[] = {
    {"nothing is known", {0}, {0}, GUESS_KIB},
    {"the first job outgrows the guess", {0}, {.peak_kib = 200}, 300},
    {"it is remembered", {50}, {.remembered_kib = 800, .peak_kib = 10}, 800},
    {"an eighth more than remembered", {0}, {.remembered_kib = 800, .peak_kib = 900}, 900},
    {"the source has changed", {0}, {.remembered_kib = 800, .peak_kib = 902}, 1353},
    {"a light neighbour", {100}, {0}, 100},
    {"the latest neighbour weighs most", {200, 100}, {0}, 145},
    {"only larger neighbours count", {220, 100}, {.peak_kib = 100}, 220},
    {"heavy neighbours, before it has grown", {900}, {0}, GUESS_KIB},
    {"heavy neighbours, once it has", {900}, {.peak_kib = 300}, 600},
    {"larger than all neighbours", {50}, {.peak_kib = 100}, 150},
    {"level for a second", {0}, {.rss_kib = 1, .peak_kib = 100, .course.peaked_ms = 500, .worked_ms = 1500}, GUESS_KIB},
    {"level for longer", {0}, {.rss_kib = 1, .peak_kib = 100, .course.peaked_ms = 500, .worked_ms = 1501}, 100},
    {"level for a quarter of its growth",
     {0},
     {.rss_kib = 1, .peak_kib = 400, .course.peaked_ms = 8000, .worked_ms = 10000},
     600},
    {"level for more than that",
     {0},
     {.rss_kib = 1, .peak_kib = 400, .course.peaked_ms = 8000, .worked_ms = 10001},
     400},
    {"larger than all, and it can be evicted", {50}, {.restartable = true, .peak_kib = 100}, 125},
    {"a large source", {100}, {.source_kib = 1000}, 300},
    {"a huge one", {0}, {.source_kib = 9000}, 5 * GUESS_KIB},
    {"what is usual for its kind", {0}, {.usual_kib = 2000, .threads = 2}, 4000},
    {"a sibling says more than that", {100}, {.usual_kib = 2000}, 100},
    {"a job of another kind does not", {100}, {.kind = 1, .usual_kib = 2000}, 2000},
    {"but it says more than nothing", {100}, {.kind = 1}, 100},
    {"it was cut short in an earlier build", {100}, {.reached_kib = 800, .restartable = true}, 1000},
    {"and a sibling went further", {1500}, {.reached_kib = 800}, 1500},
    {"not yet measured", {0}, {.worked_ms = 5000}, GUESS_KIB},
};

START_TEST(expects_a_peak)
{
    struct tb_forecast forecast = {0};

    for (const uint64_t *kib = peaks[_i].neighbours_kib; *kib; kib++)
        tb_forecast_learn(&forecast, &(struct tb_job){.peak_kib = *kib});
    uint64_t peak_kib = tb_forecast_peak(&forecast, &peaks[_i].job, GUESS_KIB);
    ck_assert_msg(peak_kib == peaks[_i].peak_kib, "%s: %d", peaks[_i].why, (int)peak_kib);
}
END_TEST

START_TEST(forgets_old_neighbours)
{
    struct tb_forecast forecast = {0};
    struct tb_job job = {.peak_kib = 100};

    tb_forecast_learn(&forecast, &(struct tb_job){.peak_kib = 192});
    for (int i = 1; i < TB_FORECAST_HISTORY; i++)
        tb_forecast_learn(&forecast, &(struct tb_job){.peak_kib = 10});
    ck_assert_uint_ge(tb_forecast_peak(&forecast, &job, GUESS_KIB), 191);
    tb_forecast_learn(&forecast, &(struct tb_job){.peak_kib = 10});
    ck_assert_uint_eq(tb_forecast_peak(&forecast, &job, GUESS_KIB), 150);
}
END_TEST

START_TEST(siblings_are_heard_among_jobs_of_other_kinds)
{
    struct tb_forecast forecast = {0};

    tb_forecast_learn(&forecast, &(struct tb_job){.kind = 1, .peak_kib = 200});
    tb_forecast_learn(&forecast, &(struct tb_job){.kind = 2, .peak_kib = 10});
    ck_assert_uint_eq(tb_forecast_peak(&forecast, &(struct tb_job){.kind = 1}, GUESS_KIB), 200);
}
END_TEST

/* Observes "PROGRAM:MIB ...", with "!" before a program while the machine may be swapping. Returns the claim in MiB. */
static uint64_t follow(struct tb_forecast *forecast, struct tb_job *job, const char *course)
{
    for (char *at = (char *)course; *at; at += *at == ' ') {
        bool may_be_swapping = *at == '!';
        int length = strcspn(at += may_be_swapping, ":");

        snprintf(job->program, sizeof job->program, "%.*s", length, at);
        uint64_t rss_kib = strtoul(at + length + 1, &at, 10) << 10;
        job->growing = rss_kib > job->rss_kib;
        job->rss_kib = rss_kib;
        job->peak_kib = TB_MAX(job->peak_kib, rss_kib);
        tb_forecast_follow(forecast, job, may_be_swapping);
    }
    return tb_forecast_peak(forecast, job, GUESS_KIB) >> 10;
}

#define NVCC .restartable = true, .threads = 1, .usual_kib = 5000 << 10

static const struct {
    const char *why;
    struct tb_job job;
    const char *course;
    uint64_t claim_mib;
} courses[] = {
    {"cudafe++ has ended", {NVCC}, "cc1plus:150 cudafe++:900 nvcc:1 cicc:100", 5000},
    {"cudafe++ frees its memory", {NVCC}, "cudafe++:900 cudafe++:200", 5000},
    {"cicc gives a little back", {NVCC}, "cicc:3000 cicc:1500", 5000},
    {"it gives most back", {NVCC}, "cicc:3000 cicc:1400 cicc:1410 cicc:400", 1000},
    {"and its tail grows", {NVCC}, "cicc:3000 cicc:400 cicc:1200 cicc:900", 1500},
    {"it is only exiting", {NVCC}, "cicc:3000 nvcc:1", 5000},
    {"it has gone to swap", {NVCC}, "cicc:3000 !cicc:2000 !cicc:1000 cicc:1000", 5000},
    {"ptxas starts afresh", {NVCC}, "cicc:3000 cicc:400 cicc:1200 ptxas:50", 1000},
    {"so does the host's pass", {NVCC}, "cicc:3000 ptxas:2000 cudafe++:50", 1000},
    {"another architecture", {NVCC}, "cicc:3000 cicc:400 ptxas:500 cc1plus:50 cicc:100", 3000},
    {"and its tail", {NVCC}, "cicc:3000 ptxas:500 cicc:100 cicc:3000 cicc:400", 1000},
    {"a remembered peak has passed", {NVCC, .remembered_kib = 3000 << 10}, "cicc:3000 cicc:400", 1000},
    {"it has not", {NVCC, .remembered_kib = 4000 << 10}, "cicc:3000 cicc:400 ptxas:50", 4000},
    {"any compiler can give memory back", {.restartable = true}, "clang:600 clang:100", 200},
    {"unless it has yet to peak", {.restartable = true, .claim_kib = 900 << 10}, "clang:600 clang:100", 750},
    {"or it cannot be evicted", {0}, "rustc:600 rustc:100", 900},
    {"or it links", {.restartable = true, .class = TB_CLASS_LINK}, "ld:600 ld:100", 750},
    {"threads have no common stage", {.restartable = true, .threads = 2}, "cicc:4000 ptxas:400", 5000},
};

START_TEST(claims_by_the_stage)
{
    struct tb_forecast forecast = {0};
    struct tb_job job = courses[_i].job;
    uint64_t claim_mib = follow(&forecast, &job, courses[_i].course);

    ck_assert_msg(claim_mib == courses[_i].claim_mib, "%s: %d", courses[_i].why, (int)claim_mib);
}
END_TEST

START_TEST(each_stage_teaches_the_siblings_as_soon_as_it_ends)
{
    struct tb_forecast forecast = {0};
    struct tb_job first = {NVCC}, second = {NVCC};

    follow(&forecast, &first, "cicc:2048 cicc:100 cicc:256 ptxas:50 ptxas:1024 cc1plus:50");
    ck_assert_uint_eq(follow(&forecast, &second, "cicc:100"), 2048);
    ck_assert_uint_eq(follow(&forecast, &second, "cicc:4096 cicc:200"), 512);
    ck_assert_uint_eq(follow(&forecast, &second, "ptxas:50"), 2048);
}
END_TEST

START_TEST(a_tail_that_has_long_stopped_growing_claims_what_it_holds)
{
    struct tb_forecast forecast = {0};
    struct tb_job tail = {NVCC}, front_end = {NVCC};

    follow(&forecast, &tail, "cicc:3000 cicc:400 cicc:1200");
    follow(&forecast, &front_end, "cicc:3000");
    tail.worked_ms = front_end.worked_ms = 60000;
    ck_assert_uint_eq(follow(&forecast, &tail, "cicc:700"), 700);
    ck_assert_uint_eq(follow(&forecast, &tail, "cicc:710"), 1500);
    ck_assert_uint_eq(follow(&forecast, &front_end, "cicc:2000"), 3000);
}
END_TEST

START_TEST(a_false_tail_inflates_no_claim)
{
    struct tb_forecast forecast = {0};
    struct tb_job first = {NVCC}, second = {NVCC};

    follow(&forecast, &first, "clang:40 clang:10 clang:400");
    tb_forecast_learn(&forecast, &first);
    ck_assert_uint_eq(follow(&forecast, &second, "clang:400 clang:100"), 400);
}
END_TEST

/* A job that needed 8,000 KiB and 1,200 ms last time, so that it is expected to grow by 11 KiB a millisecond. */
#define TIMED .remembered_kib = 8000, .remembered_ms = 1200

static const struct {
    const char *why;
    struct tb_job older;
    uint64_t own_ms; /* that the newer job is remembered to take */
    uint64_t held_kib;
} overlaps[] = {
    {"its duration is unknown", {.claim_kib = 8000}, 100, 8000},
    {"the newer job's is", {TIMED, .claim_kib = 8000}, 0, 8000},
    {"the newer job ends early", {TIMED, .claim_kib = 8000}, 100, 1100},
    {"the older one grows faster", {TIMED, .claim_kib = 8000, .rss_kib = 4000, .worked_ms = 100}, 100, 6100},
    {"it is about to end", {TIMED, .claim_kib = 8000, .worked_ms = 1000}, 500, 2200},
    {"it is overdue", {TIMED, .claim_kib = 8000, .worked_ms = 2399}, 500, 1650},
    {"it has taken twice its time", {TIMED, .claim_kib = 8000, .worked_ms = 2400}, 100, 8000},
    {"it is an eighth larger", {TIMED, .claim_kib = 9000}, 100, 1200},
    {"it is larger still", {TIMED, .claim_kib = 9001}, 100, 9001},
    {"it is nvcc's", {TIMED, .claim_kib = 8000, .threads = 1}, 100, 8000},
    {"it is paused", {TIMED, .claim_kib = 8000, .state = TB_JOB_PAUSED}, 100, 8000},
    {"the kernel has killed it before", {TIMED, .claim_kib = 8000, .reruns = 1}, 100, 8000},
    {"it is being evicted", {TIMED, .claim_kib = 8000, .state = TB_JOB_LEAVING}, 100, 0},
};

START_TEST(expects_what_an_older_job_holds_meanwhile)
{
    struct tb_job older = overlaps[_i].older, newer = {.remembered_ms = overlaps[_i].own_ms};
    uint64_t held_kib = tb_forecast_older_jobs(&older, &newer);

    ck_assert_msg(held_kib == overlaps[_i].held_kib, "%s: %d", overlaps[_i].why, (int)held_kib);
}
END_TEST

START_TEST(jobs_that_peak_apart_hold_less_than_their_claims)
{
    struct tb_job newest = {.claim_kib = 500}, starting = {TIMED, .claim_kib = 8000, .next = &newest};
    struct tb_job ending = {TIMED, .claim_kib = 8000, .rss_kib = 8000, .worked_ms = 1000, .next = &starting};

    ck_assert_uint_eq(tb_forecast_older_jobs(&ending, &newest), 8000 + 2200);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, expects_a_peak, peaks);
    tcase_add_test(tests, forgets_old_neighbours);
    tcase_add_test(tests, siblings_are_heard_among_jobs_of_other_kinds);
    ADD_ROWS(tests, claims_by_the_stage, courses);
    tcase_add_test(tests, a_tail_that_has_long_stopped_growing_claims_what_it_holds);
    tcase_add_test(tests, a_false_tail_inflates_no_claim);
    tcase_add_test(tests, each_stage_teaches_the_siblings_as_soon_as_it_ends);
    ADD_ROWS(tests, expects_what_an_older_job_holds_meanwhile, overlaps);
    tcase_add_test(tests, jobs_that_peak_apart_hold_less_than_their_claims);
}
