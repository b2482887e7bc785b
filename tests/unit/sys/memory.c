#include "suite.h"
#include "tbuild/sys.h"

#include <errno.h>

static struct tb_memory read_machine(void)
{
    struct tb_memory memory;

    put_file("proc/meminfo", "MemTotal:  4000000 kB\nMemFree:  100 kB\nMemAvailable:  3000000 kB\n"
                             "SwapTotal:  8000 kB\nSwapFree:  6500 kB\n");
    struct tb_memory_reader *reader = tb_memory_reader_new(".");
    ck_assert_int_eq(tb_memory_read(reader, &memory), 0);
    tb_memory_reader_free(reader);
    return memory;
}

START_TEST(old_kernel_with_zram)
{
    put_file("proc/vmstat", "pgfault 9\npgmajfault 77\n");
    put_file("proc/swaps", "Filename\t\t\t\tType\t\tSize\tUsed\tPriority\n"
                           "/dev/zram0                              partition\t1000\t400\t5\n"
                           "/dev/zram1                              partition\t1000\t100\t5\n"
                           "/swapfile                               file\t\t6000\t1000\t-1\n");
    struct tb_memory memory = read_machine();

    ck_assert_uint_eq(memory.available_kib, 3000000);
    ck_assert(memory.zram_kib == 2000 && memory.zram_free_kib == 1500);
    ck_assert(memory.disk_swap_kib == 6000 && memory.disk_swap_free_kib == 5000);
    ck_assert(!memory.has_psi && memory.major_faults == 77 && memory.limit_kib == 0);
}
END_TEST

START_TEST(psi_counts_full_stalls)
{
    put_file("proc/pressure/memory", "some avg10=0.00 total=900\nfull avg10=0.00 total=400\n");
    struct tb_memory memory = read_machine();

    ck_assert(memory.has_psi);
    ck_assert_uint_eq(memory.stalled_us, 400);
}
END_TEST

START_TEST(v2_takes_the_ancestor_with_least_room)
{
    put_file("proc/self/cgroup", "0::/a/b\n");
    put_file("proc/self/mountinfo", "30 20 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n");
    put_file("cg/a/b/memory.max", "max\n");
    put_file("cg/a/b/memory.high", "1024000\n");
    put_file("cg/a/b/memory.current", "102400\n");
    put_file("cg/a/memory.max", "2048000\n");
    put_file("cg/a/memory.current", "2048000\n");
    put_file("cg/a/memory.stat", "anon 1\ninactive_file 102400\nactive_file 204800\n");
    put_file("cg/a/memory.pressure", "some total=9\nfull total=5\n");
    struct tb_memory memory = read_machine();

    ck_assert_uint_eq(memory.limit_kib, 2000);
    ck_assert_uint_eq(memory.limit_free_kib, 300);
    ck_assert_uint_eq(memory.stalled_us, 5);
}
END_TEST

static const struct {
    const char *limit;
    uint64_t free_kib;
} v1_limits[] = {{"1024000\n", 600}, {"9223372036854771712\n", 0}};

START_TEST(v1_in_a_container)
{
    put_file("proc/self/cgroup", "5:cpu,cpuacct:/docker/x\n4:memory:/docker/x\n0::/\n");
    put_file("proc/self/mountinfo", "29 20 0:25 / /cg/unified rw - cgroup2 cgroup2 rw\n"
                                    "30 20 0:26 /docker/x /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                                    "31 20 0:27 /docker/x /cg/memory rw - cgroup cgroup rw,memory\n");
    put_file("cg/memory/memory.limit_in_bytes", v1_limits[_i].limit);
    put_file("cg/memory/memory.usage_in_bytes", "512000\n");
    put_file("cg/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 102400\n");
    ck_assert_uint_eq(read_machine().limit_free_kib, v1_limits[_i].free_kib);
}
END_TEST

START_TEST(a_limit_that_is_set_later_counts)
{
    struct tb_memory memory;

    put_file("proc/self/cgroup", "0::/a\n");
    put_file("proc/self/mountinfo", "30 20 0:26 / /cg rw - cgroup2 cgroup2 rw\n");
    put_file("cg/a/memory.max", "max\n");
    ck_assert_uint_eq(read_machine().limit_kib, 0);
    struct tb_memory_reader *reader = tb_memory_reader_new(".");
    put_file("cg/a/memory.max", "1024000\n");
    ck_assert(tb_memory_read(reader, &memory) == 0 && memory.limit_kib == 1000);
    tb_memory_reader_free(reader);
}
END_TEST

static const struct {
    const char *own, *parent;
    unsigned cores;
} cpu_limits[] = {
    {"max 100000\n", "max 100000\n", 0},
    {"150000 100000\n", "max 100000\n", 2},
    {"800000 100000\n", "150000 50000\n", 3},
    {"1000 100000\n", "800000 100000\n", 1},
};

START_TEST(v2_cpu_limit)
{
    put_file("proc/self/cgroup", "0::/a/b\n");
    put_file("proc/self/mountinfo", "30 20 0:26 / /cg rw - cgroup2 cgroup2 rw\n");
    put_file("cg/a/b/cpu.max", cpu_limits[_i].own);
    put_file("cg/a/cpu.max", cpu_limits[_i].parent);
    ck_assert_uint_eq(tb_cpu_limit("."), cpu_limits[_i].cores);
}
END_TEST

START_TEST(v1_cpu_limit)
{
    put_file("proc/self/cgroup", "6:cpuset:/\n5:cpu,cpuacct:/x\n0::/\n");
    put_file("proc/self/mountinfo", "30 20 0:26 / /cpu rw - cgroup cgroup rw,cpu,cpuacct\n");
    put_file("cpu/cpu.cfs_quota_us", "-1\n");
    put_file("cpu/x/cpu.cfs_quota_us", "400000\n");
    put_file("cpu/x/cpu.cfs_period_us", "100000\n");
    ck_assert_uint_eq(tb_cpu_limit("."), 4);
}
END_TEST

START_TEST(no_proc_is_unknown)
{
    struct tb_memory memory;
    struct tb_memory_reader *reader = tb_memory_reader_new(".");

    ck_assert_int_eq(tb_memory_read(reader, &memory), -ENODATA);
    tb_memory_reader_free(reader);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, old_kernel_with_zram);
    tcase_add_test(tests, psi_counts_full_stalls);
    tcase_add_test(tests, v2_takes_the_ancestor_with_least_room);
    ADD_ROWS(tests, v1_in_a_container, v1_limits);
    tcase_add_test(tests, a_limit_that_is_set_later_counts);
    ADD_ROWS(tests, v2_cpu_limit, cpu_limits);
    tcase_add_test(tests, v1_cpu_limit);
    tcase_add_test(tests, no_proc_is_unknown);
}
