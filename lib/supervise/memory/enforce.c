/* Carries out the governor's decisions to admit, hold, pause or evict a job, or to stop the build, and says why. */
#include "jobs.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { EVICTION_GRACE_MS = 300 }; /* a driver only has temporary files to remove */

/* The job was still growing, so the advice is for twice its size. */
static char *advise_swap(uint64_t needed_kib)
{
    unsigned gib = 1 + 2 * needed_kib / (1 << 20);
    TB_AUTO_FREE char *text = tb_format("Add %u GiB of swap on a disk and run the same command again: ", gib);

    return tb_swap_advice(text, gib);
}

/* The cheapest remedy comes first. None changes the code that this machine will run. */
struct tb_strv tb_job_advise_on_size(const struct job *job, uint64_t needed_kib)
{
    struct tb_strv advice = {0};

    if (job->governed.class == TB_CLASS_LINK && !tb_after(job->governed.program, "lto1"))
        tb_strv_add(&advice, "@smaller-link");
    if (job->governed.class == TB_CLASS_CXX && job->nvcc.archs == 0 && tb_equal(job->governed.program, "cc1plus"))
        tb_strv_add(&advice, "@smaller-gcc-job");
    if (job->nvcc.archs > 1) {
        tb_strv_take(&advice, tb_format("nvcc is compiling it for %u GPU architectures, and some need far more than "
                                        "others. Build for your GPU's alone.",
                                        job->nvcc.archs));
        tb_strv_add(&advice, "@own-architecture");
    }
    if (job->governed.threads > 1)
        tb_strv_take(&advice, tb_format("nvcc is working on %u of them at once. Run it on one thread: "
                                        "`export NVCC_APPEND_FLAGS='--threads 1'`",
                                        job->governed.threads));
    tb_strv_take(&advice, advise_swap(needed_kib));
    return advice;
}

static void stop_for_size(struct tb_jobs *jobs, const struct job *job)
{
    const struct tb_tree *tree = jobs->tree;
    uint64_t needed_kib = job->governed.rss_kib;

    for (size_t i = 0; i < tree->count; i++)
        needed_kib += tb_job_owns(job, tree, i) ? tb_process_swap_kib(tree->items[i].pid) : 0;
    char *text = tb_format("%s needs at least %s on its own, and the machine was about to run out of memory and swap",
                           job->file, tb_size_label(needed_kib).text);
    jobs->end = (struct tb_end){TB_END_JOB_TOO_BIG, .text = text, .advice = tb_job_advise_on_size(job, needed_kib)};
}

static void stop_for_others(struct tb_jobs *jobs, const struct job *job)
{
    struct tb_end end = {TB_END_CROWDED_OUT};

    end.text = tb_format("%s needs at least %s, and other programs have gone on holding %s of this machine's %s",
                         job->file, tb_size_label(job->governed.rss_kib).text,
                         tb_size_label(tb_governor_state(jobs->governor).others_kib).text,
                         tb_size_label(jobs->sample.total_kib).text);
    tb_strv_add(&end.advice,
                "End the largest of them, and run the same command again: `ps -eo rss,user,comm --sort=-rss | head`");
    tb_strv_take(&end.advice, advise_swap(job->governed.rss_kib));
    jobs->end = end;
}

static void announce_hold(struct tb_jobs *jobs, const char *verb, const struct job *job)
{
    struct tb_governor_state state = tb_governor_state(jobs->governor);
    uint64_t others_kib = state.claimed_kib - (job->governed.state == TB_JOB_WAITING ? 0 : job->governed.claim_kib);
    enum tb_hold hold = job->governed.hold;

    if (hold == TB_HOLD_PRESSURE)
        tb_jobs_note_once(jobs, TB_NOTE_PRESSURE,
                          "the machine was swapping so hard that systemd-oomd would have ended the build, so its "
                          "jobs were paused now and then");
    if (hold != TB_HOLD_MEMORY)
        tb_tell(jobs->context, TB_EVENT_ROUTINE, "%s %s %s", verb, job->file, tb_hold_words(hold));
    else
        tb_tell(jobs->context, TB_EVENT_ROUTINE,
                "%s %s: it may need %s, the other jobs may need %s, and there is %s for jobs", verb, job->file,
                tb_size_label(job->governed.claim_kib).text, tb_size_label(others_kib).text,
                tb_size_label(state.capacity_kib).text);
}

static void say_run(void *data)
{
    int *fd = data;

    tb_gate_say(*fd, TB_GATE_RUN);
    close(*fd);
    free(fd);
}

/* A job must not write its output before the path is on disk, so the disk thread sends RUN. */
static void admit(struct tb_jobs *jobs, struct job *job)
{
    int *fd = tb_alloc(sizeof *fd);

    job->ticket = *job->output ? tb_unfinished_add(jobs->unfinished, job->output, job->depfile) : 0;
    *fd = job->ticket != 0 ? fcntl(job->wrapper->fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (*fd >= 0) {
        tb_disk_post(say_run, fd);
        return;
    }
    tb_gate_say(job->wrapper->fd, TB_GATE_RUN);
    free(fd);
}

static void pause_job(struct tb_jobs *jobs, const struct job *job)
{
    tb_job_signal(job, jobs->tree, SIGSTOP);
    if (job->governed.gated)
        announce_hold(jobs, "pausing", job);
    else
        tb_jobs_note_once(
            jobs, TB_NOTE_PAUSE,
            "the machine was about to run out of memory, so %s and perhaps others were paused for a while; a time "
            "limit or a shell with job control may have noticed",
            job->file);
}

static void evict(struct tb_jobs *jobs, struct job *job)
{
    tb_gate_say(job->wrapper->fd, TB_GATE_EVICT);
    job->eviction.order = (struct tb_kill_order){
        .root = job->process.pid, .grace_ms = EVICTION_GRACE_MS, .began_ms = tb_now(jobs->context)};
    tb_tell(jobs->context, TB_EVENT_ROUTINE, "memory is short: evicted %s at %s after %s, to run it again later",
            job->file, tb_size_label(job->governed.rss_kib).text, tb_duration_label(job->governed.worked_ms).text);
    if (job->governed.hold == TB_HOLD_OTHER_PROGRAMS)
        tb_jobs_note_once(jobs, TB_NOTE_CROWDED_OUT,
                          "other programs held %s, which left too little for %s, so the build waited for them",
                          tb_size_label(tb_governor_state(jobs->governor).others_kib).text, job->file);
}

static void use_one_thread(struct tb_jobs *jobs, const struct job *job)
{
    tb_gate_say(job->wrapper->fd, TB_GATE_USE_ONE_THREAD);
    tb_tell(jobs->context, TB_EVENT_ROUTINE, "%s will run on one thread: on %u it may need %s, and there is %s",
            job->file, job->governed.threads, tb_size_label(job->governed.claim_kib).text,
            tb_size_label(tb_governor_state(jobs->governor).capacity_kib).text);
    tb_jobs_note_once(jobs, TB_NOTE_THREADS,
                      "nvcc's %u threads did not fit in memory, so %s and perhaps others ran on one; the "
                      "machine code is the same, and fewer than %u architectures would be quicker",
                      job->governed.threads, job->file, job->nvcc.archs);
}

void tb_jobs_enforce(void *data, struct tb_job *governed, enum tb_order order)
{
    struct tb_jobs *jobs = data;
    struct job *job = (struct job *)governed;

    switch (order) {
    case TB_ORDER_ADMIT:
        if (job->is_served)
            tb_job_signal(job, jobs->tree, SIGCONT);
        else
            admit(jobs, job);
        break;
    case TB_ORDER_HOLD:
        if (!job->is_served)
            tb_gate_say(job->wrapper->fd, TB_GATE_WAIT);
        announce_hold(jobs, "holding back", job);
        break;
    case TB_ORDER_PAUSE:
        pause_job(jobs, job);
        break;
    case TB_ORDER_RESUME:
        tb_job_signal(job, jobs->tree, SIGCONT);
        break;
    case TB_ORDER_EVICT:
        evict(jobs, job);
        break;
    case TB_ORDER_ONE_THREAD:
        use_one_thread(jobs, job);
        break;
    case TB_ORDER_TOO_BIG:
        stop_for_size(jobs, job);
        break;
    case TB_ORDER_NO_ROOM:
        stop_for_others(jobs, job);
        break;
    case TB_ORDER_TOO_MANY:
        if (jobs->context->settings.may_restart)
            jobs->end = (struct tb_end){
                TB_END_TOO_MANY_JOBS,
                .text = tb_strdup("jobs that tbuild cannot evict were about to use up memory and swap")};
        break;
    }
}
