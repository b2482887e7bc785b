/* replay TRACE...: the governor on real builds' traces, beside the best safe -j and a lower bound. With no trace, the
 * cost of one decision. */
#include "play.h"
#include "tbuild/governor.h"

#include <stdio.h>
#include <string.h>
#include <uv.h>

static const struct machine machines[] = {
    {"1 GiB", 6, 960, 140},       {"Nano", 4, 3964, 1000},       {"TX2", 6, 7860, 1000},
    {"Orin Nano", 6, 7620, 1500}, {"AGX Orin", 12, 30700, 2000}, {"Build box", 64, 128000, 2000},
};

/* Even one job at a time may take swap. */
static struct outcome play_best_fixed(const struct trace *trace, const struct machine *machine, unsigned *ret_slots)
{
    for (*ret_slots = machine->cores;; --*ret_slots) {
        struct outcome outcome = play(trace, machine, *ret_slots, BARE);

        if (*ret_slots == 1 || outcome.peak_kib <= (machine->total_mib - machine->system_mib) << 10)
            return outcome;
    }
}

/* No schedule beats the same order with endless memory, or keeps memory fuller than full. */
static void compare(const char *name, const struct trace *trace, const struct machine *machine)
{
    unsigned slots;
    struct outcome endless = play(trace, machine, machine->cores, BARE),
                   fixed = play_best_fixed(trace, machine, &slots);
    struct outcome governed[] = {play(trace, machine, machine->cores, FIRST_BUILD),
                                 play(trace, machine, machine->cores, REMEMBERED)};
    double bound_ms = TB_MAX(endless.time_ms, endless.kib_ms / governed[0].capacity_kib);

    printf("%-20s %-10s %7.0f  -j%-2u %4.2f", name, machine->name, bound_ms / 1000, slots, fixed.time_ms / bound_ms);
    for (size_t i = 0; i < TB_COUNT(governed); i++)
        printf(" | %4.2f %5.1f%% %4.0f%% %4.0f%%", governed[i].time_ms / bound_ms,
               100 * governed[i].lost_ms / governed[i].cpu_ms, 100 * governed[i].mean_error,
               100 * governed[i].in_range);
    putchar('\n');
}

static void ignore(void *data, struct tb_job *job, enum tb_order order)
{
    (void)data, (void)job, (void)order;
}

/* Half of the jobs fit. Those that run grow all the time, and a third are remembered. */
static void time_decisions(void)
{
    enum { JOBS = 2000, DECISIONS = 500, JOB_KIB = 256 << 10 };
    static struct tb_job jobs[JOBS];
    struct tb_governor *governor = tb_governor_new(ignore, NULL, 0);
    uint64_t spent_ns = 0;

    tb_governor_limit(governor, (struct tb_governor_limits){(uint64_t)JOB_KIB * JOBS / 2});
    for (size_t i = 0; i < JOBS; i++) {
        jobs[i] = (struct tb_job){.gated = true, .restartable = true, .known = true};
        tb_governor_add(governor, &jobs[i], 0);
        tb_governor_remove(governor, &jobs[i], JOB_KIB, 0);
        jobs[i] = (struct tb_job){true, true, true, .remembered_kib = i % 3 ? 0 : JOB_KIB, i % 3 ? 0 : 60000};
    }
    for (size_t i = 0; i < JOBS; i++)
        tb_governor_add(governor, &jobs[i], 0);
    for (uint64_t round = 0; round <= DECISIONS; round++) {
        for (size_t i = 0; i < JOBS; i++)
            jobs[i].rss_kib = jobs[i].state == TB_JOB_WAITING ? 0 : JOB_KIB / 2 + round * 16 + i;
        uint64_t began_ns = uv_hrtime();
        tb_governor_observe(governor, NULL, 0, round * 15);
        tb_governor_decide(governor, round * 15);
        spent_ns += round > 0 ? uv_hrtime() - began_ns : 0;
    }
    printf("%u running and %u held: %.3f ms for an observation and a decision\n", tb_governor_state(governor).running,
           tb_governor_state(governor).held, (double)spent_ns / 1e6 / DECISIONS);
    tb_governor_free(governor);
}

int main(int argc, char **argv)
{
    if (argc == 1)
        time_decisions();
    else
        puts("Times are over the bound. Each build has: time, work lost, error of the time left, truth in its range.\n"
             "trace                machine    bound/s  best safe | first build              | remembered");
    for (char **path = argv + 1; *path; path++) {
        struct trace trace;
        int status = trace_read(*path, &trace);

        if (status < 0) {
            fprintf(stderr, "%s: %s\n", *path, strerror(-status));
            return 1;
        }
        for (size_t i = 0; i < TB_COUNT(machines) && trace.count > 0; i++)
            compare(tb_basename(*path), &trace, &machines[i]);
        trace_done(&trace);
    }
    return 0;
}
