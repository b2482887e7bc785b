/* The threads and jobs of each package, in its own variables. */
#include "../planner.h"

#include <string.h>

/* 1 where there is none. */
static unsigned number_in(const char *text)
{
    return text && tb_is_number(text) ? TB_CLAMP(strtoul(text, NULL, 10), 1, MOST_JOBS) : 1;
}

static uint64_t thread_kib(const struct part *part)
{
    const char *size = part_value(part, TB_KEY_MEMORY);
    uint64_t kib = 0;

    return size && tb_parse_size(size, &kib) == 0 ? kib : 0;
}

/* nvcc's threads take one architecture each. They do nothing that more jobs would not, and a job cannot be held back
 * in part. Returns how many will run at once. */
static unsigned plan_threads(struct planner *planner, const struct part *part, uint64_t each_kib)
{
    const char *variable = part_value(part, TB_KEY_THREADS), *flags = planned_value(planner, "NVCC_APPEND_FLAGS");
    const char *appended = flags ? strstr(flags, "--threads") : NULL;

    if (part->cuda != CUDA_BUILT)
        return 1;
    if (variable)
        part_offer(planner, part, variable, "1", "each thread of nvcc takes the memory of a job");

    const char *chosen = variable ? planned_value(planner, variable) : NULL;
    unsigned threads = number_in(chosen ? chosen : part_value(part, TB_KEY_OWN_THREADS));
    if (appended)
        threads = TB_CLAMP(strtoul(appended + strcspn(appended, "0123456789"), NULL, 10), 1, MOST_JOBS);
    if (part->archs.count > 0)
        threads = TB_MIN(threads, part->archs.count);
    if (threads > 1 && part->archs.count > 0 && !chosen && !appended && !part->idle &&
        threads * each_kib > room_kib(planner) &&
        adjust_value(planner, "NVCC_APPEND_FLAGS", with_words(planner, "NVCC_APPEND_FLAGS", "--threads 1"),
                     WORDS(planner, "on %s's own %u threads, one job would not fit in memory", part->name, threads)))
        return 1;
    return threads;
}

static struct job_count count_for(struct planner *planner, const struct part *part)
{
    const char *builders = part_value(part, TB_KEY_BUILDERS), *users = given_value(planner, "MAX_JOBS");
    uint64_t each_kib = thread_kib(part) ? thread_kib(part) : HEAVY_JOB_KIB;
    struct job_count count =
        count_jobs(planner, (struct job_needs){each_kib * plan_threads(planner, part, each_kib),
                                               number_in(part_value(part, TB_KEY_CORES_PER_JOB)),
                                               number_in(builders ? planned_value(planner, builders) : NULL)});

    if (!part->idle)
        planner->plan->nvcc_thread_kib = TB_MAX(planner->plan->nvcc_thread_kib, thread_kib(part));
    if (users && tb_is_number(users) && number_in(users) < count.jobs)
        return (struct job_count){number_in(users),
                                  WORDS(planner, "your MAX_JOBS, which %s does not read", part->name)};
    return count;
}

/* Packages that read one variable get the lowest of their counts. uv builds several packages at once. */
void plan_package_jobs(struct planner *planner)
{
    struct job_count *counts = tb_alloc((planner->part_count + 1) * sizeof *counts);
    TB_CLEANUP(tb_strv_done) struct tb_strv names = {0};
    bool may_set = may_set_count(planner);
    unsigned busy = 0;

    for (size_t i = 0; i < planner->part_count; i++) {
        const char *variables = part_value(&planner->parts[i], TB_KEY_JOBS);

        counts[i] = count_for(planner, &planner->parts[i]);
        busy += !planner->parts[i].idle;
        tb_strv_split(&names, variables && may_set ? variables : "", " ");
    }
    for (size_t name = 0; name < names.count; name++) {
        const struct job_count *lowest = NULL;

        for (size_t i = 0; i < planner->part_count; i++) {
            const char *variables = part_value(&planner->parts[i], TB_KEY_JOBS);

            if (variables && tb_is_one_of(names.items[name], variables) && (!lowest || counts[i].jobs < lowest->jobs))
                lowest = &counts[i];
        }
        if (lowest && !script_sets(planner, names.items[name]))
            offer_value(planner, names.items[name], WORDS(planner, "%u", lowest->jobs), lowest->reason);
    }
    if (busy > 1 && !planner->request->gated && planner->facts->command.installer == TB_BY_UV)
        offer_value(planner, "UV_CONCURRENT_BUILDS", "1", "the count of jobs is for one build at a time");
    free(counts);
}
