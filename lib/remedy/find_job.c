/* Of the jobs that failed, the one that printed the cause. */
#include "tbuild/remedy.h"

#include <string.h>

static struct tb_driver_files files_of(const struct tb_failed_job *job)
{
    struct tb_driver_files files = {0};

    tb_driver_is_job(job->command.items, &files);
    return files;
}

static struct tb_failed_job take_at(struct tb_failed_jobs *jobs, size_t at)
{
    struct tb_failed_job job = jobs->items[at];

    memmove(jobs->items + at, jobs->items + at + 1, (--jobs->count - at) * sizeof *jobs->items);
    return job;
}

void tb_failed_jobs_add(struct tb_failed_jobs *jobs, struct tb_failed_job job)
{
    struct tb_driver_files files = files_of(&job);

    if (tb_is_configure_probe(files.source ? files.source : "") ||
        tb_is_configure_probe(files.output ? files.output : "")) {
        tb_failed_job_done(&job);
        return;
    }
    if (jobs->count == TB_FAILED_JOBS_MAX) {
        struct tb_failed_job middle = take_at(jobs, TB_FAILED_JOBS_MAX / 2);

        tb_failed_job_done(&middle);
    }
    jobs->items[jobs->count++] = job;
    jobs->build_went_on = false;
}

static bool same_name(const char *a, const char *b)
{
    return a && b && tb_equal(tb_basename(a), tb_basename(b));
}

/* A tool that names no target stops at its first failure. */
struct tb_failed_job tb_failed_jobs_take(struct tb_failed_jobs *jobs, const struct tb_diagnosis *diagnosis)
{
    size_t best = jobs->count - 1;
    int best_score = 0;

    for (size_t i = 0; i < jobs->count; i++) {
        struct tb_driver_files files = files_of(&jobs->items[i]);
        int score = same_name(*files.implied_output ? files.implied_output : files.output, diagnosis->target) +
                    same_name(files.source, diagnosis->cause.file);

        if (score > 0 && score >= best_score) {
            best = i;
            best_score = score;
        }
    }
    bool is_plain = jobs->count > 0 && !jobs->build_went_on && !tb_equal(diagnosis->cause.kind, "cmake-error");
    return best_score > 0 || is_plain ? take_at(jobs, best) : (struct tb_failed_job){0};
}

void tb_failed_jobs_done(struct tb_failed_jobs *jobs)
{
    while (jobs->count > 0)
        tb_failed_job_done(&jobs->items[--jobs->count]);
}
