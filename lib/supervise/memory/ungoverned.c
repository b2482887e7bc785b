/* Says, once for each kind, where a promise about memory cannot be kept. */
#include "jobs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TOLERANCE_PERCENT = 10 };

bool tb_ungoverned_is_news(struct tb_jobs *jobs, enum tb_ungoverned kind)
{
    bool is_news = !jobs->noted[kind];

    jobs->noted[kind] = true;
    return is_news;
}

static bool shares_namespace(pid_t pid, const char *kind)
{
    TB_AUTO_FREE char *ours = tb_process_link(getpid(), kind), *theirs = tb_process_link(pid, kind);
    return tb_equal(ours, theirs);
}

/* A compiler that the gate has let pass, such as the stage of a pipeline, is no news. */
static bool is_beyond_the_gate(pid_t pid)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv maps = {0};

    TB_WITH_BUILD_RIGHTS;
    tb_process_words(pid, "maps", &maps);
    bool reached = maps.count > 0 && strstr(maps.items[0], "/gate.so\n") &&
                   (shares_namespace(pid, "ns/net") || shares_namespace(pid, "ns/mnt"));
    struct tb_process process;
    return !reached && tb_process_read(pid, &process) == 0 && process.rss_kib > 0; /* or it has only just ended */
}

void tb_ungoverned_check_job(struct tb_jobs *jobs, const struct job *job)
{
    if (jobs->has_gate && job->governed.known && !jobs->noted[TB_UNGOVERNED_COMPILER] &&
        is_beyond_the_gate(job->process.pid) && tb_ungoverned_is_news(jobs, TB_UNGOVERNED_COMPILER))
        tb_note(jobs->context,
                "%s ran where the gate does not reach, as in a sandbox, as another user or behind a static program; "
                "such jobs are only paused, and only if the machine is about to run out of memory",
                job->file);
}

/* What the governor is about to put right does not count. */
static void check_limit(struct tb_jobs *jobs)
{
    uint64_t limit_kib = jobs->limits.memory_kib, build_kib = jobs->build_kib;
    const struct job *biggest = NULL;
    unsigned count = 0;

    for (const struct job *job = jobs->list; job; job = job->next) {
        if (job->governed.state == TB_JOB_LEAVING) {
            build_kib = tb_less(build_kib, job->governed.rss_kib);
        } else if (job->governed.rss_kib > 0) {
            count++;
            biggest = !biggest || job->governed.rss_kib > biggest->governed.rss_kib ? job : biggest;
        }
    }
    if (biggest && count == 1 && biggest->governed.rss_kib > limit_kib) {
        if (tb_ungoverned_is_news(jobs, TB_UNGOVERNED_OVERSIZE))
            tb_note(jobs->context, "%s needs more than --memory %s by itself; such a job runs over the limit",
                    biggest->file, tb_size_label(limit_kib).text);
    } else if (build_kib > limit_kib + limit_kib * TOLERANCE_PERCENT / 100 &&
               tb_ungoverned_is_news(jobs, TB_UNGOVERNED_OVER_LIMIT)) {
        tb_note(jobs->context,
                "the build passed --memory %s and took %s, in programs that are not safe to hold back%s%s",
                tb_size_label(limit_kib).text, tb_size_label(build_kib).text, biggest ? "; the largest was " : "",
                biggest ? biggest->file : "");
    }
}

void tb_ungoverned_check(struct tb_jobs *jobs)
{
    if (jobs->limits.memory_kib > 0)
        check_limit(jobs);
}
