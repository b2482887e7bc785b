#include "../planner.h"

#include <stdlib.h>
#include <string.h>

enum {
    DISTCC_REMOTE_SLOTS = 4, /* distcc's defaults */
    DISTCC_LOCAL_SLOTS = 2,
};

/* [user@]host[:port][/slots][,options] */
static unsigned host_slots(const char *host)
{
    const char *slash = strchr(host, '/');
    unsigned long slots = slash && slash[1] != '-' ? strtoul(slash + 1, NULL, 10) : 0;

    if (host[0] == '-' || host[0] == '+') /* options, and +zeroconf */
        return 0;
    if (slots > 0)
        return TB_MIN(slots, MOST_JOBS);
    return tb_equal(host, "localhost") ? DISTCC_LOCAL_SLOTS : DISTCC_REMOTE_SLOTS;
}

unsigned distcc_slots(const char *hosts)
{
    unsigned slots = 0;

    while (hosts && *(hosts += strspn(hosts, " \t\r\n"))) {
        size_t length = strcspn(hosts, *hosts == '#' ? "\n" : " \t\r\n#");
        TB_AUTO_FREE char *host = tb_strndup(hosts, length);

        slots += *host == '#' ? 0 : host_slots(host);
        hosts += length;
    }
    return TB_MIN(slots, MOST_JOBS);
}

static bool mentions_distcc(const char *value)
{
    return value && strstr(value, "distcc");
}

static void check_distcc(struct planner *planner)
{
    static const char *const routes[] = {"CXX", "CMAKE_CXX_COMPILER", "CMAKE_CXX_COMPILER_LAUNCHER", "CCACHE_PREFIX",
                                         "PATH"};
    bool routed = false;

    for (size_t i = 0; i < TB_COUNT(routes); i++)
        routed |= mentions_distcc(given_value(planner, routes[i])) || mentions_distcc(cached_value(planner, routes[i]));
    if (!routed)
        add_hint(planner, "distcc-unused", "DISTCC_HOSTS is set, but no variable sends the compiler through distcc",
                 "with ccache, set CCACHE_PREFIX=distcc; without it, `export CMAKE_CXX_COMPILER_LAUNCHER=distcc`");
}

uint64_t room_kib(const struct planner *planner)
{
    const struct tb_memory *memory = &planner->facts->memory;
    uint64_t room = memory->limit_kib ? TB_MIN(memory->limit_free_kib, memory->available_kib) : memory->available_kib;

    return planner->request->memory_kib ? TB_MIN(room, planner->request->memory_kib) : room;
}

/* Without the gate, the count must be safe when every job is a heavy one. */
struct job_count count_jobs(struct planner *planner, struct job_needs needs)
{
    unsigned cores = planner->facts->cores;
    uint64_t room = room_kib(planner), jobs = TB_MIN(room / needs.job_kib, cores / needs.cores_per_job);

    if (planner->request->gated)
        return (struct job_count){cores, "one for each core; jobs wait while memory is short"};
    return (struct job_count){TB_MAX(jobs / needs.builders, 1),
                              WORDS(planner, "for %s of memory and %u cores, at up to %s a job",
                                    tb_size_label(room).text, cores, tb_size_label(needs.job_kib).text)};
}

/* A count becomes -j, which would take ninja or make out of the jobserver. */
bool may_set_count(struct planner *planner)
{
    const char *jobs = given_value(planner, "MAX_JOBS"), *flags = given_value(planner, "MAKEFLAGS");

    if (jobs && !tb_is_number(jobs))
        add_warning(planner, "bad-max-jobs", WORDS(planner, "MAX_JOBS is \"%s\", which is not a number", jobs),
                    "`unset MAX_JOBS`");
    return !flags || !strstr(flags, "--jobserver-");
}

void plan_jobs(struct planner *planner)
{
    unsigned slots = distcc_slots(given_value(planner, "DISTCC_HOSTS"));
    struct job_count count = slots > 0 ? (struct job_count){slots, "the slots in DISTCC_HOSTS"}
                                       : count_jobs(planner, (struct job_needs){HEAVY_JOB_KIB, 1, 1});

    if (may_set_count(planner))
        offer_value(planner, "MAX_JOBS", WORDS(planner, "%u", count.jobs), count.reason);
    if (slots > 0)
        check_distcc(planner);
}
