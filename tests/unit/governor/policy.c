/* Single decisions, on a machine of 1 GiB that has 800 MiB for jobs. */
#include "headroom.h"
#include "suite.h"
#include "tbuild/governor.h"

static struct tb_governor *governor;
static struct tb_job jobs[4];
static struct tb_buf orders;
static uint64_t now_ms, other_mib, limit_mib;

static void obey(void *data, struct tb_job *job, enum tb_order order)
{
    static const char *const names[] = {"admit", "hold", "pause", "resume", "evict", "too-big", "too-many"};

    (void)data;
    tb_buf_printf(&orders, "%s%s %c", orders.length > 0 ? ", " : "", names[order], (int)('a' + (job - jobs)));
}

static const char *after(uint64_t ms)
{
    uint64_t held_kib = 0;

    for (size_t i = 0; i < TB_COUNT(jobs); i++)
        held_kib += jobs[i].rss_kib;
    struct tb_memory memory = {.total_kib = 1024 * MIB, .available_kib = (896 - other_mib) * MIB - held_kib};
    tb_buf_clear(&orders);
    tb_governor_observe(governor, &memory, held_kib, now_ms += ms);
    tb_governor_decide(governor, now_ms);
    return tb_buf_text(&orders);
}

static void add(int job, bool gated, uint64_t remembered_mib)
{
    if (!governor)
        governor = tb_governor_new(limit_mib * MIB, obey, NULL);
    jobs[job] =
        (struct tb_job){.gated = gated, .restartable = gated, .known = gated, .remembered_kib = remembered_mib * MIB};
    tb_governor_add(governor, &jobs[job], now_ms);
}

static void finish(int job)
{
    tb_governor_remove(governor, &jobs[job], jobs[job].rss_kib, now_ms);
    jobs[job].rss_kib = 0;
}

#define EXPECT(ms, wanted)                                   \
    do {                                                     \
        const char *given = after(ms);                       \
        ck_assert_msg(tb_equal(given, wanted), "%s", given); \
    } while (0)

START_TEST(a_head_start_is_paused_and_resumed)
{
    for (int job = 0; job < 4; job++)
        add(job, true, 310);
    EXPECT(0, "admit a, admit b, admit c, hold d");
    jobs[0].rss_kib = jobs[1].rss_kib = jobs[2].rss_kib = 190 * MIB;
    EXPECT(100, "pause c");
    finish(0);
    EXPECT(100, "resume c, admit d");
}
END_TEST

START_TEST(the_job_that_loses_least_is_evicted)
{
    for (int job = 0; job < 3; job++) {
        add(job, true, 100);
        after(1000);
    }
    jobs[0].rss_kib = jobs[1].rss_kib = 260 * MIB;
    jobs[2].rss_kib = 300 * MIB;
    EXPECT(100, "evict c");
    tb_governor_cleared(governor, &jobs[2], now_ms);
    ck_assert_uint_eq(tb_governor_state(governor).lost_ms, 100);
}
END_TEST

START_TEST(a_small_job_passes_a_large_one)
{
    add(0, true, 700);
    add(1, true, 700);
    add(2, true, 50);
    EXPECT(0, "admit a, admit c, hold b");
}
END_TEST

START_TEST(a_short_job_borrows_what_older_jobs_need_only_later)
{
    add(0, true, 750);
    add(1, true, 300);
    jobs[0].remembered_ms = 60000;
    EXPECT(0, "admit a, hold b");
    jobs[1].remembered_ms = 5000;
    EXPECT(100, "admit b");
}
END_TEST

START_TEST(a_stalled_build_gets_another_job)
{
    add(0, true, 800);
    add(1, true, 800);
    EXPECT(0, "admit a, hold b");
    jobs[0].cpu_ticks += 100;
    EXPECT(9000, "");
    EXPECT(9000, "");
    EXPECT(1000, "admit b");
}
END_TEST

static const struct {
    const char *why;
    bool known, runnable;
    uint64_t ticks_a_second, kib_a_second;
    uint64_t released_after_s;
} stalls[] = {
    {"a job that polls", true, false, 3, 0, 10},
    {"an unknown program, however busy", false, true, 100, 1, 10},
    {"a job that computes, or spins", true, false, 100, 0, 600},
    {"a job that waits for the processor or a disk", true, true, 0, 0, 600},
    {"a job that grows", true, false, 0, 1, 0},
};

START_TEST(what_counts_as_progress)
{
    uint64_t seconds = 0;

    add(0, true, 800);
    add(1, true, 800);
    add(2, false, 0);
    jobs[2].known = stalls[_i].known;
    jobs[2].runnable = stalls[_i].runnable;
    after(0);
    do {
        jobs[2].cpu_ticks += stalls[_i].ticks_a_second;
        jobs[2].rss_kib += stalls[_i].kib_a_second;
    } while (++seconds < 1000 && !tb_equal(after(1000), "admit b"));
    ck_assert_msg(seconds % 1000 == stalls[_i].released_after_s, "%s: %d", stalls[_i].why, (int)seconds);
}
END_TEST

START_TEST(a_job_that_the_others_need_passes_the_limit_in_the_end)
{
    limit_mib = 100;
    add(0, true, 80);
    add(1, true, 80);
    jobs[0].rss_kib = 80 * MIB;
    after(0);
    after(0);
    EXPECT(10000, "admit b");
    jobs[1].rss_kib = 80 * MIB;
    EXPECT(100, "evict b");
    tb_governor_cleared(governor, &jobs[1], now_ms);
    EXPECT(10000, "admit b");
    jobs[1].rss_kib = 80 * MIB;
    EXPECT(100, "");
}
END_TEST

START_TEST(a_job_that_cannot_run_twice_is_only_paused)
{
    add(0, true, 100);
    add(1, true, 100);
    jobs[1].restartable = false;
    after(0);
    jobs[0].rss_kib = jobs[1].rss_kib = 410 * MIB;
    EXPECT(100, "pause b");
}
END_TEST

START_TEST(the_limit_alone_pauses_no_ungated_job)
{
    limit_mib = 100;
    add(0, false, 0);
    add(1, false, 0);
    jobs[1].known = _i;
    jobs[0].rss_kib = jobs[1].rss_kib = 200 * MIB;
    EXPECT(100, "");
}
END_TEST

START_TEST(a_forecast_pauses_only_a_compiler)
{
    add(0, false, 0);
    add(1, false, 0);
    jobs[1].known = _i;
    jobs[0].rss_kib = 440 * MIB;
    jobs[1].rss_kib = 150 * MIB;
    EXPECT(100, _i ? "pause b" : "");
}
END_TEST

START_TEST(an_unknown_program_is_paused_for_a_bounded_time)
{
    add(0, false, 0);
    add(1, false, 0);
    jobs[0].known = true;
    jobs[0].rss_kib = jobs[1].rss_kib = 380 * MIB;
    EXPECT(100, "pause b");
    for (int second = 1; second <= 30; second++) {
        jobs[0].rss_kib++;
        EXPECT(1000, second < 30 ? "" : "resume b");
    }
    jobs[1].rss_kib++;
    EXPECT(100, "");
}
END_TEST

START_TEST(a_killed_job_runs_alone_but_not_for_ever)
{
    add(0, true, 10);
    add(1, true, 10);
    after(0);
    ck_assert(tb_governor_killed(governor, &jobs[1], now_ms));
    EXPECT(100, "hold b");
    finish(0);
    add(2, true, 10);
    EXPECT(100, "admit b, hold c");
    ck_assert(tb_governor_killed(governor, &jobs[1], now_ms));
    after(100);
    ck_assert(!tb_governor_killed(governor, &jobs[1], now_ms));
}
END_TEST

START_TEST(a_lone_job_runs_to_the_brink)
{
    add(0, true, 5000);
    EXPECT(0, "admit a");
    jobs[0].rss_kib = 860 * MIB;
    EXPECT(100, "");
    jobs[0].rss_kib = 890 * MIB;
    EXPECT(100, "too-big a");
}
END_TEST

START_TEST(a_job_that_is_crowded_out_waits)
{
    add(0, true, 300);
    after(0);
    jobs[0].rss_kib = 290 * MIB;
    other_mib = 600;
    EXPECT(100, "evict a");
    tb_governor_cleared(governor, &jobs[0], now_ms);
    EXPECT(100, "hold a");
    other_mib = 0;
    EXPECT(100, "admit a");
}
END_TEST

START_TEST(ungated_jobs_are_only_paused_and_block_nobody)
{
    add(0, false, 0);
    add(1, false, 0);
    jobs[0].rss_kib = jobs[1].rss_kib = 420 * MIB;
    add(2, true, 300);
    EXPECT(100, "pause b, admit c");
    jobs[0].rss_kib = 470 * MIB;
    EXPECT(100, "too-many a");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_head_start_is_paused_and_resumed);
    tcase_add_test(tests, the_job_that_loses_least_is_evicted);
    tcase_add_test(tests, a_small_job_passes_a_large_one);
    tcase_add_test(tests, a_short_job_borrows_what_older_jobs_need_only_later);
    tcase_add_test(tests, a_stalled_build_gets_another_job);
    ADD_ROWS(tests, what_counts_as_progress, stalls);
    tcase_add_test(tests, a_job_that_the_others_need_passes_the_limit_in_the_end);
    tcase_add_test(tests, a_job_that_cannot_run_twice_is_only_paused);
    tcase_add_loop_test(tests, the_limit_alone_pauses_no_ungated_job, 0, 2);
    tcase_add_loop_test(tests, a_forecast_pauses_only_a_compiler, 0, 2);
    tcase_add_test(tests, an_unknown_program_is_paused_for_a_bounded_time);
    tcase_add_test(tests, a_killed_job_runs_alone_but_not_for_ever);
    tcase_add_test(tests, a_lone_job_runs_to_the_brink);
    tcase_add_test(tests, a_job_that_is_crowded_out_waits);
    tcase_add_test(tests, ungated_jobs_are_only_paused_and_block_nobody);
}
