#include "../planner.h"

#include <stdlib.h>
#include <string.h>

enum {
    HEAVY_JOB_KIB = 2 << 20, /* PyTorch's heavy files take 1.3 to 2 GiB each, and come in runs */
    DISTCC_REMOTE_SLOTS = 4, /* distcc's defaults */
    DISTCC_LOCAL_SLOTS = 2,
    MOST_JOBS = 1024,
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

static void plan_distcc(struct planner *planner, unsigned slots)
{
    static const char *const routes[] = {"CXX", "CMAKE_CXX_COMPILER", "CMAKE_CXX_COMPILER_LAUNCHER", "CCACHE_PREFIX",
                                         "PATH"};
    bool routed = false;

    offer_value(planner, "MAX_JOBS", WORDS(planner, "%u", slots), "the slots in DISTCC_HOSTS");
    for (size_t i = 0; i < TB_COUNT(routes); i++)
        routed |= mentions_distcc(given_value(planner, routes[i])) || mentions_distcc(cached_value(planner, routes[i]));
    if (!routed)
        add_hint(planner, "distcc-unused", "DISTCC_HOSTS is set, but no variable sends the compiler through distcc",
                 "with ccache, set CCACHE_PREFIX=distcc; without it, `export CMAKE_CXX_COMPILER_LAUNCHER=distcc`");
}

/* Without the gate, the count must be safe when every job is a heavy one. */
static void plan_fixed_count(struct planner *planner)
{
    const struct tb_memory *memory = &planner->facts->memory;
    uint64_t room_kib =
        memory->limit_kib ? TB_MIN(memory->limit_free_kib, memory->available_kib) : memory->available_kib;
    unsigned cores = planner->facts->cores;

    if (planner->request->memory_kib)
        room_kib = TB_MIN(room_kib, planner->request->memory_kib);
    offer_value(planner, "MAX_JOBS", WORDS(planner, "%u", (unsigned)TB_CLAMP(room_kib / HEAVY_JOB_KIB, 1, cores)),
                WORDS(planner, "for %s of memory and %u cores, at up to %s a job", tb_size_label(room_kib).text, cores,
                      tb_size_label(HEAVY_JOB_KIB).text));
}

void plan_jobs(struct planner *planner)
{
    const char *jobs = given_value(planner, "MAX_JOBS");
    unsigned slots = distcc_slots(given_value(planner, "DISTCC_HOSTS"));

    if (jobs && !tb_is_number(jobs))
        add_warning(planner, "bad-max-jobs", WORDS(planner, "MAX_JOBS is \"%s\", which is not a number", jobs),
                    "`unset MAX_JOBS`");
    if (slots > 0)
        plan_distcc(planner, slots);
    else if (planner->request->gated)
        offer_value(planner, "MAX_JOBS", WORDS(planner, "%u", planner->facts->cores),
                    "one for each core; jobs wait while memory is short");
    else
        plan_fixed_count(planner);
}
