/* Single decisions, on a machine of 1 GiB that has 800 MiB for jobs. */
#include "headroom.h"
#include "suite.h"
#include "tbuild/governor.h"

#include <stdio.h>

static struct tb_governor *governor;
static struct tb_job jobs[4];
static struct tb_buf orders;
static uint64_t now_ms, other_mib, freed_mib, limit_mib;

static void obey(void *data, struct tb_job *job, enum tb_order order)
{
    static const char *const names[] = {"admit",      "hold",    "pause",    "resume", "evict",
                                        "one-thread", "too-big", "too-many", "no-room"};

    (void)data;
    tb_buf_printf(&orders, "%s%s %c", orders.length > 0 ? ", " : "", names[order], (int)('a' + (job - jobs)));
}

static const char *after(uint64_t ms)
{
    uint64_t held_kib = 0;

    for (size_t i = 0; i < TB_COUNT(jobs); i++)
        held_kib += jobs[i].rss_kib;
    struct tb_memory memory = {.total_kib = 1024 * MIB,
                               .available_kib = (896 + freed_mib - other_mib) * MIB - held_kib};
    tb_buf_clear(&orders);
    tb_governor_observe(governor, &memory, held_kib, now_ms += ms);
    tb_governor_decide(governor, now_ms);
    return tb_buf_text(&orders);
}

static void add(int job, bool gated, uint64_t remembered_mib)
{
    if (!governor)
        governor = tb_governor_new(obey, NULL, 0);
    tb_governor_limit(governor, (struct tb_governor_limits){limit_mib * MIB});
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

START_TEST(no_job_gets_a_head_start_while_every_core_is_busy)
{
    for (int job = 0; job < 3; job++)
        add(job, true, 310);
    tb_governor_limit(governor, (struct tb_governor_limits){.cores = 2});
    EXPECT(0, "admit a, admit b, hold c");
    jobs[0].rss_kib = jobs[1].rss_kib = 10 * MIB;
    jobs[0].runnable = jobs[1].runnable = true;
    EXPECT(100, "");
    jobs[1].runnable = false;
    EXPECT(100, "admit c");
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

START_TEST(only_a_second_kill_makes_a_job_wait_for_other_builds)
{
    struct tb_peer_job peer = {TB_PEER_ADMITTED, .since_ms = -1, .claim_kib = 300 * MIB};

    add(0, true, 10);
    tb_governor_set_peers(governor, &peer, 1);
    after(0);
    ck_assert(tb_governor_killed(governor, &jobs[0], now_ms));
    add(1, true, 10);
    EXPECT(100, "admit a, hold b");
    ck_assert(jobs[1].hold == TB_HOLD_RERUN && jobs[0].claim_kib == 10 * MIB && !tb_governor_next_in_line(governor));
    finish(1);
    ck_assert(tb_governor_killed(governor, &jobs[0], now_ms));
    EXPECT(100, "hold a");
    tb_governor_set_peers(governor, NULL, 0);
    EXPECT(100, "admit a");
}
END_TEST

START_TEST(kills_that_others_bring_about_do_not_count)
{
    add(0, true, 300);
    after(0);
    for (int kills = 0; kills < 5; kills++) {
        jobs[0].rss_kib = 290 * MIB;
        other_mib = 550;
        after(100);
        ck_assert(tb_governor_killed(governor, &jobs[0], now_ms));
        other_mib = 0;
        EXPECT(1000, "admit a");
    }
}
END_TEST

START_TEST(a_limit_on_jobs_pauses_the_youngest_and_a_full_disk_admits_none)
{
    for (int job = 0; job < 3; job++)
        add(job, true, 10);
    after(0);
    add(3, true, 10);
    tb_governor_limit(governor, (struct tb_governor_limits){.jobs = 2});
    EXPECT(100, "pause c, hold d");
    finish(0);
    EXPECT(100, "resume c");
    tb_governor_limit(governor, (struct tb_governor_limits){.disk_is_full = true});
    EXPECT(100, "");
    finish(1);
    finish(2);
    EXPECT(3600000, "");
    ck_assert(jobs[3].hold == TB_HOLD_DISK);
    tb_governor_limit(governor, (struct tb_governor_limits){0});
    EXPECT(0, "admit d");
}
END_TEST

START_TEST(a_links_worker_does_not_wait_for_the_link)
{
    add(0, true, 700);
    after(0);
    jobs[0].rss_kib = 300 * MIB;
    jobs[0].workers = 2;
    add(1, true, 700);
    add(2, true, 700);
    EXPECT(100, "admit b, hold c");
}
END_TEST

static const struct {
    const char *why;
    struct tb_peer_job peer;
    const char *orders;
} neighbours[] = {
    {"it leaves room", {TB_PEER_ADMITTED, .claim_kib = 200 * MIB}, "admit a"},
    {"it leaves enough for a head start", {TB_PEER_ADMITTED, .claim_kib = 500 * MIB}, "admit a"},
    {"it leaves less", {TB_PEER_ADMITTED, .claim_kib = 501 * MIB}, "hold a"},
    {"it asked first, and is not passed on a head start",
     {TB_PEER_NEXT_IN_LINE, .since_ms = -1, .claim_kib = 201 * MIB},
     "hold a"},
    {"it asked later", {TB_PEER_NEXT_IN_LINE, .since_ms = 0, .claim_kib = 700 * MIB}, "admit a"},
    {"it is suspended", {TB_PEER_SUSPENDED, .since_ms = -1, .claim_kib = 700 * MIB}, "admit a"},
};

START_TEST(a_first_job_gives_way_to_another_builds)
{
    add(0, true, 600);
    tb_governor_set_peers(governor, &neighbours[_i].peer, 1);
    EXPECT(0, neighbours[_i].orders);
    ck_assert(tb_governor_next_in_line(governor) == (jobs[0].state == TB_JOB_WAITING ? jobs : NULL));
}
END_TEST

static const struct {
    uint64_t claim_mib; /* beside 700 that are free */
    bool restartable;
    unsigned seconds;
} idlers[] = {{600, true, 5}, {750, true, 60}, {600, false, 60}, {150, false, 5}};

START_TEST(no_build_stays_idle_beside_free_memory_on_a_busy_machine)
{
    struct tb_peer_job peer = {TB_PEER_ADMITTED, .claim_kib = 800 * MIB};
    unsigned seconds = 0;

    add(0, true, idlers[_i].claim_mib);
    jobs[0].restartable = idlers[_i].restartable;
    tb_governor_set_peers(governor, &peer, 1);
    EXPECT(0, "hold a");
    ck_assert(tb_governor_state(governor).hold == TB_HOLD_PEERS);
    do
        other_mib = 80 + seconds % 2 * 20;
    while (++seconds <= 60 && !tb_equal(after(1000), "admit a"));
    ck_assert_uint_eq(tb_governor_state(governor).held_for_ms[TB_HOLD_PEERS], idlers[_i].seconds * 1000ULL);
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
    EXPECT(200, "admit a");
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

static void add_nvcc(int job, unsigned threads, uint64_t thread_mib)
{
    add(job, true, 0);
    jobs[job].class = TB_CLASS_GPU;
    jobs[job].threads = threads;
    jobs[job].usual_kib = thread_mib * MIB;
}

START_TEST(nvcc_claims_for_each_thread_and_learns_from_its_own_kind)
{
    add_nvcc(0, 3, 200);
    add(1, true, 0);
    after(0);
    ck_assert_uint_eq(jobs[0].claim_kib, 600 * MIB);
    jobs[0].rss_kib = 450 * MIB;
    jobs[1].rss_kib = 20 * MIB;
    finish(0);
    finish(1);
    add_nvcc(0, 2, 200);
    add(1, true, 0);
    after(100);
    ck_assert_uint_eq(jobs[0].claim_kib, 300 * MIB);
    ck_assert_uint_eq(jobs[1].claim_kib, 20 * MIB);
}
END_TEST

static void run_stage(int job, const char *program, uint64_t mib)
{
    snprintf(jobs[job].program, sizeof jobs[job].program, "%s", program);
    jobs[job].rss_kib = mib * MIB;
}

START_TEST(a_front_end_runs_beside_a_tail_and_the_next_one_waits_its_turn)
{
    add_nvcc(0, 1, 700);
    add_nvcc(1, 1, 700);
    EXPECT(0, "admit a, hold b");
    run_stage(0, "cicc", 600);
    EXPECT(100, "");
    run_stage(0, "cicc", 100);
    EXPECT(100, "admit b");
    run_stage(0, "ptxas", 50);
    run_stage(1, "cicc", 500);
    EXPECT(100, "");
    run_stage(0, "cicc", 110);
    EXPECT(100, "pause a");
    run_stage(1, "cicc", 100);
    EXPECT(100, "resume a");
}
END_TEST

START_TEST(ptxas_does_not_wait_behind_a_job_that_needs_all_the_memory)
{
    add_nvcc(0, 1, 600);
    run_stage(0, "cicc", 600);
    after(0);
    after(100);
    add_nvcc(1, 1, 0);
    jobs[1].remembered_kib = (_i ? 760 : 740) * MIB;
    run_stage(0, "cicc", 100);
    EXPECT(100, "admit b");
    run_stage(0, "ptxas", 110);
    EXPECT(100, _i ? "" : "pause a");
}
END_TEST

START_TEST(the_oldest_job_is_the_last_to_be_evicted_from_the_end_of_the_line)
{
    for (int job = 0; job < 2; job++) {
        add_nvcc(job, 1, 100);
        run_stage(job, "cicc", 0);
        after(100);
    }
    run_stage(0, "ptxas", 200);
    run_stage(1, "cicc", 700);
    jobs[1].restartable = _i;
    ck_assert(tb_after(after(100), _i ? "evict b" : "evict a"));
}
END_TEST

START_TEST(threads_that_cannot_fit_are_never_started)
{
    add_nvcc(0, 4, 200 + _i);
    EXPECT(0, _i ? "one-thread a, admit a" : "admit a");
    ck_assert_uint_eq(jobs[0].claim_kib, (_i ? 201 : 800) * MIB);
}
END_TEST

START_TEST(a_remembered_size_is_shared_among_the_threads)
{
    add_nvcc(0, 4, 10);
    jobs[0].remembered_kib = 2000 * MIB;
    EXPECT(0, "one-thread a, admit a");
    ck_assert_uint_eq(jobs[0].claim_kib, 500 * MIB);
}
END_TEST

START_TEST(threads_that_outgrow_the_capacity_run_again_as_one)
{
    add_nvcc(0, 2, 100);
    after(0);
    jobs[0].rss_kib = 800 * MIB;
    EXPECT(100, "");
    jobs[0].rss_kib = 802 * MIB;
    EXPECT(100, "evict a");
    EXPECT(100, "");
    tb_governor_cleared(governor, &jobs[0], now_ms);
    freed_mib = 1000;
    EXPECT(100, "one-thread a, admit a");
    ck_assert_uint_eq(jobs[0].peak_kib, 401 * MIB);
    freed_mib = 0;
    jobs[0].rss_kib = 850 * MIB;
    EXPECT(100, "");
}
END_TEST

START_TEST(threads_that_cannot_run_twice_go_on)
{
    add_nvcc(0, 2, 100);
    jobs[0].restartable = false;
    after(0);
    jobs[0].rss_kib = 850 * MIB;
    EXPECT(100, "");
}
END_TEST

START_TEST(threads_that_the_kernel_killed_run_again_as_one)
{
    add_nvcc(0, 2, 100);
    after(0);
    ck_assert(tb_governor_killed(governor, &jobs[0], now_ms));
    EXPECT(100, "one-thread a, admit a");
}
END_TEST

START_TEST(a_job_is_held_passed_paused_and_evicted)
{
    static const uint64_t claims_mib[] = {120, 100, 270, 30};

    limit_mib = 300;
    for (int job = 0; job < 4; job++)
        add(job, true, claims_mib[job]);
    EXPECT(0, "admit a, admit b, admit d, hold c");
    finish(1);
    EXPECT(100, "admit c");
    jobs[2].rss_kib = 140 * MIB;
    EXPECT(100, "");
    jobs[2].rss_kib = 141 * MIB;
    EXPECT(100, "pause c");
    finish(3);
    EXPECT(100, "resume c");
    jobs[0].rss_kib = 170 * MIB;
    EXPECT(100, "evict c");
}
END_TEST

START_TEST(the_time_until_a_decision_is_no_wait)
{
    add(0, true, 100);
    EXPECT(5, "admit a");
    ck_assert_uint_eq(tb_governor_state(governor).held_ms, 0);
}
END_TEST

START_TEST(keeps_accounts)
{
    for (int job = 0; job < 4; job++)
        add(job, true, job < 3 ? 310 : 700);
    after(0);
    jobs[0].rss_kib = jobs[1].rss_kib = jobs[2].rss_kib = 190 * MIB;
    EXPECT(100, "pause c");
    struct tb_governor_state state = tb_governor_state(governor);
    ck_assert(state.running == 2 && state.held == 2 && state.pauses == 1 && state.evictions == 0);
    ck_assert(state.jobs_kib == 570 * MIB && state.claimed_kib == 930 * MIB && state.capacity_kib == 800 * MIB);
    jobs[0].rss_kib = jobs[1].rss_kib = 310 * MIB;
    EXPECT(200, "evict c");
    ck_assert(jobs[2].worked_ms == 100 && jobs[2].paused_ms == 200 && jobs[0].paused_ms == 0);
    ck_assert(tb_governor_killed(governor, &jobs[1], now_ms + 50));
    state = tb_governor_state(governor);
    ck_assert(state.pauses == 1 && state.evictions == 1 && state.reruns == 1);
    ck_assert(state.held_ms == 350 && state.lost_ms == 350 && state.jobs_kib == 310 * MIB);
}
END_TEST

START_TEST(what_the_build_holds_beside_its_jobs_counts_against_the_limit)
{
    limit_mib = 300;
    add(0, true, 100);
    after(0);
    jobs[0].rss_kib = 100 * MIB;
    tb_governor_observe(governor, NULL, 140 * MIB, 100);
    ck_assert_uint_eq(tb_governor_state(governor).budget_kib, 300 * MIB);
    ck_assert_uint_eq(tb_governor_state(governor).capacity_kib, 260 * MIB);
}
END_TEST

static const struct {
    uint64_t capacity_mib, guess_mib;
} guesses[] = {{400, 100}, {8000, 256}};

START_TEST(guesses_a_quarter_of_the_capacity_for_a_first_job)
{
    limit_mib = guesses[_i].capacity_mib;
    add(0, true, 0);
    tb_governor_observe(governor, NULL, 0, 0);
    tb_governor_decide(governor, 0);
    ck_assert_uint_eq(jobs[0].claim_kib, guesses[_i].guess_mib * MIB);
}
END_TEST

START_TEST(a_large_job_is_passed_only_so_often)
{
    add(0, true, 700);
    add(1, true, 700);
    after(0);
    for (int passes = 0; passes <= 8; passes++) {
        add(2, true, 50);
        EXPECT(100, passes < 8 ? "admit c" : "hold c");
        finish(2);
    }
}
END_TEST

START_TEST(a_job_that_was_evicted_twice_is_spared)
{
    for (int job = 0; job < 3; job++) {
        add(job, true, 100);
        after(1000);
    }
    jobs[2].evictions = 1;
    jobs[2].reruns = _i;
    jobs[0].rss_kib = jobs[1].rss_kib = jobs[2].rss_kib = 270 * MIB;
    ck_assert(tb_after(after(100), _i ? "evict b" : "evict c"));
}
END_TEST

static const struct {
    unsigned evictions;
    uint64_t claim_mib; /* beside a share of 200 */
    const char *orders;
} returns[] = {
    {0, 666, "admit b"}, {0, 667, "hold b"},  {1, 400, "admit b"},
    {2, 400, "hold b"},  {2, 200, "admit b"}, {3, 200, "hold b"},
};

START_TEST(each_eviction_makes_a_job_wait_for_more_room)
{
    add(0, true, 600);
    after(0);
    add(1, true, returns[_i].claim_mib);
    jobs[1].evictions = returns[_i].evictions;
    EXPECT(100, returns[_i].orders);
}
END_TEST

START_TEST(an_evicted_job_goes_before_those_that_have_not_run)
{
    add(0, true, 100);
    add(1, true, 100);
    after(0);
    add(2, true, 700);
    jobs[1].evictions = 1;
    tb_governor_cleared(governor, &jobs[1], now_ms);
    finish(0);
    ck_assert(tb_after(after(100), "admit b"));
}
END_TEST

START_TEST(a_paused_job_outlasts_an_older_one_that_takes_all_of_its_claim)
{
    add(0, true, 500);
    add(1, true, 500);
    after(0);
    while (!tb_equal(after(100), "pause b"))
        jobs[1].rss_kib += 7 * MIB;
    jobs[0].rss_kib = 505 * MIB;
    EXPECT(100, "");
}
END_TEST

START_TEST(a_paused_job_goes_on_only_for_a_useful_step)
{
    add(0, true, 500);
    add(1, true, 500);
    after(0);
    jobs[1].rss_kib = 300 * MIB;
    EXPECT(100, "pause b");
    jobs[0].remembered_kib = 450 * MIB;
    EXPECT(100, "");
    jobs[0].remembered_kib = 449 * MIB;
    EXPECT(100, "resume b");
}
END_TEST

START_TEST(a_stall_resumes_a_paused_job_before_it_admits_another)
{
    add(0, true, 500);
    add(1, true, 500);
    add(2, true, 500);
    after(0);
    jobs[1].rss_kib = 300 * MIB;
    EXPECT(100, "pause b");
    EXPECT(10000, "resume b");
    jobs[1].rss_kib = 310 * MIB;
    EXPECT(100, "");
}
END_TEST

START_TEST(a_job_that_is_crowded_out_tries_less_and_less_often_and_then_gives_up)
{
    add(0, true, 300);
    after(0);
    other_mib = 600;
    for (int tries = 0; tries < 10; tries++) {
        jobs[0].rss_kib = 290 * MIB;
        EXPECT(100, "evict a");
        tb_governor_cleared(governor, &jobs[0], now_ms);
        ck_assert(!tb_after(after(30000 * (tries + 1) - 1), "admit"));
        EXPECT(1, "admit a");
    }
    jobs[0].rss_kib = 290 * MIB;
    EXPECT(100, "no-room a");
}
END_TEST

static const struct {
    const char *why;
    uint64_t other_mib;
    bool restartable;
    const char *orders;
} brinks[] = {
    {"others took less than an eighth", 128, true, "too-big a"},
    {"they took more", 129, true, "evict a"},
    {"and the job cannot run twice", 129, false, ""},
    {"it alone is to blame", 0, false, "too-big a"},
};

START_TEST(at_the_brink_it_matters_who_took_the_memory)
{
    add(0, true, 300);
    jobs[0].restartable = brinks[_i].restartable;
    after(0);
    other_mib = brinks[_i].other_mib;
    jobs[0].rss_kib = (890 - other_mib) * MIB;
    EXPECT(100, brinks[_i].orders);
}
END_TEST

static const struct {
    const char *why;
    uint64_t limit_mib, rss_mib;
    int running, held;
    uint64_t interval_ms;
} intervals[] = {
    {"plenty of room", 4000, 100, 1, 0, 1000},
    {"a job waits", 4000, 100, 1, 1, 200},
    {"less room", 900, 100, 1, 0, 512},
    {"none", 200, 100, 2, 0, 15},
    {"a lone job over the limit", 50, 100, 1, 0, 40},
};

START_TEST(looks_again_before_the_room_can_be_used_up)
{
    limit_mib = intervals[_i].limit_mib;
    for (int job = 0; job < intervals[_i].running + intervals[_i].held; job++)
        add(job, true, job < intervals[_i].running ? 100 : 90000);
    tb_governor_observe(governor, NULL, 0, 0);
    tb_governor_decide(governor, 0);
    for (int job = 0; job < intervals[_i].running; job++)
        jobs[job].rss_kib = intervals[_i].rss_mib * MIB;
    uint64_t interval_ms = tb_governor_decide(governor, 0);
    ck_assert_msg(interval_ms == intervals[_i].interval_ms, "%s: %d", intervals[_i].why, (int)interval_ms);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, nvcc_claims_for_each_thread_and_learns_from_its_own_kind);
    tcase_add_test(tests, a_front_end_runs_beside_a_tail_and_the_next_one_waits_its_turn);
    tcase_add_loop_test(tests, ptxas_does_not_wait_behind_a_job_that_needs_all_the_memory, 0, 2);
    tcase_add_loop_test(tests, the_oldest_job_is_the_last_to_be_evicted_from_the_end_of_the_line, 0, 2);
    tcase_add_loop_test(tests, threads_that_cannot_fit_are_never_started, 0, 2);
    tcase_add_test(tests, a_remembered_size_is_shared_among_the_threads);
    tcase_add_test(tests, threads_that_outgrow_the_capacity_run_again_as_one);
    tcase_add_test(tests, threads_that_cannot_run_twice_go_on);
    tcase_add_test(tests, threads_that_the_kernel_killed_run_again_as_one);
    tcase_add_test(tests, a_job_is_held_passed_paused_and_evicted);
    tcase_add_test(tests, the_time_until_a_decision_is_no_wait);
    tcase_add_test(tests, keeps_accounts);
    tcase_add_test(tests, what_the_build_holds_beside_its_jobs_counts_against_the_limit);
    ADD_ROWS(tests, guesses_a_quarter_of_the_capacity_for_a_first_job, guesses);
    tcase_add_test(tests, a_large_job_is_passed_only_so_often);
    tcase_add_loop_test(tests, a_job_that_was_evicted_twice_is_spared, 0, 2);
    ADD_ROWS(tests, each_eviction_makes_a_job_wait_for_more_room, returns);
    tcase_add_test(tests, an_evicted_job_goes_before_those_that_have_not_run);
    tcase_add_test(tests, a_paused_job_outlasts_an_older_one_that_takes_all_of_its_claim);
    tcase_add_test(tests, a_paused_job_goes_on_only_for_a_useful_step);
    tcase_add_test(tests, a_stall_resumes_a_paused_job_before_it_admits_another);
    tcase_add_test(tests, a_job_that_is_crowded_out_tries_less_and_less_often_and_then_gives_up);
    ADD_ROWS(tests, at_the_brink_it_matters_who_took_the_memory, brinks);
    ADD_ROWS(tests, looks_again_before_the_room_can_be_used_up, intervals);
    tcase_add_test(tests, a_head_start_is_paused_and_resumed);
    tcase_add_test(tests, no_job_gets_a_head_start_while_every_core_is_busy);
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
    tcase_add_test(tests, only_a_second_kill_makes_a_job_wait_for_other_builds);
    tcase_add_test(tests, kills_that_others_bring_about_do_not_count);
    tcase_add_test(tests, a_limit_on_jobs_pauses_the_youngest_and_a_full_disk_admits_none);
    tcase_add_test(tests, a_links_worker_does_not_wait_for_the_link);
    ADD_ROWS(tests, a_first_job_gives_way_to_another_builds, neighbours);
    ADD_ROWS(tests, no_build_stays_idle_beside_free_memory_on_a_busy_machine, idlers);
    tcase_add_test(tests, a_lone_job_runs_to_the_brink);
    tcase_add_test(tests, a_job_that_is_crowded_out_waits);
    tcase_add_test(tests, ungated_jobs_are_only_paused_and_block_nobody);
}
