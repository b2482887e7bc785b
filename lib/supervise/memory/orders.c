/* Carries out the governor's orders, and says why. */
#include "jobs.h"

#include <stdio.h>

enum { EVICTION_GRACE_MS = 300 }; /* a driver only has temporary files to remove */

/* The job was still growing, so it gets twice what it had reached. The name keeps clear of an existing /swapfile. */
static char *advise_swap(uint64_t needed_kib)
{
    unsigned gib = 1 + 2 * needed_kib / (1 << 20);
    char file[32];

    snprintf(file, sizeof file, "/swapfile-%ug", gib);
    return tb_format("Add %u GiB of swap on a disk and run the same command again: `sudo fallocate -l %uG "
                     "%s && sudo chmod 600 %s && sudo mkswap %s && sudo swapon %s`",
                     gib, gib, file, file, file, file);
}

static void stop_for_size(struct tb_supervisor *supervisor, const struct job *job)
{
    const struct tb_tree *tree = supervisor->attempt.tree;
    uint64_t needed_kib = job->governed.rss_kib;

    for (size_t i = 0; i < tree->count; i++)
        needed_kib += tb_job_owns(job, tree, i) ? tb_process_swap_kib(tree->items[i].pid) : 0;
    char *text = tb_format("%s needs at least %s on its own, and the machine was about to run out of memory and swap",
                           job->file, tb_size_label(needed_kib).text);
    if (tb_attempt_stop(supervisor, TB_REASON_JOB_TOO_BIG, text))
        tb_strv_take(&supervisor->attempt.advice, advise_swap(needed_kib));
}

static void tell_of(struct tb_supervisor *supervisor, const char *deed, const struct job *job)
{
    struct tb_governor_state state = tb_governor_state(supervisor->governor);
    uint64_t others_kib = state.claimed_kib - (job->governed.state == TB_JOB_WAITING ? 0 : job->governed.claim_kib);

    tb_tell(supervisor, TB_EVENT_ROUTINE, "%s %s: it may need %s, and the other jobs %s of the %s there is", deed,
            job->file, tb_size_label(job->governed.claim_kib).text, tb_size_label(others_kib).text,
            tb_size_label(state.capacity_kib).text);
}

static void pause_job(struct tb_supervisor *supervisor, const struct job *job)
{
    tb_job_signal(job, supervisor->attempt.tree, SIGSTOP);
    if (job->governed.gated)
        tell_of(supervisor, "pausing", job);
    else if (tb_ungoverned_is_news(supervisor, TB_UNGOVERNED_PAUSE))
        tb_note(supervisor,
                "the machine was about to run out of memory, so %s and perhaps others were paused for a while; a time "
                "limit or a shell with job control may have noticed",
                job->file);
}

static void evict(struct tb_supervisor *supervisor, struct job *job)
{
    tb_gate_say(job->wrapper->fd, TB_GATE_EVICT);
    job->eviction.order =
        (struct tb_kill_order){.root = job->process.pid, .grace_ms = EVICTION_GRACE_MS, .began_ms = tb_now(supervisor)};
    tb_tell(supervisor, TB_EVENT_ROUTINE, "memory is short: evicted %s at %s after %s, to run it again later",
            job->file, tb_size_label(job->governed.rss_kib).text, tb_duration_label(job->governed.worked_ms).text);
}

void tb_orders_obey(void *data, struct tb_job *governed, enum tb_order order)
{
    struct tb_supervisor *supervisor = data;
    struct job *job = (struct job *)governed;

    switch (order) {
    case TB_ORDER_ADMIT:
        job->ticket = *job->output ? tb_unfinished_add(supervisor->unfinished, job->output) : 0;
        tb_gate_say(job->wrapper->fd, TB_GATE_RUN);
        break;
    case TB_ORDER_HOLD:
        tb_gate_say(job->wrapper->fd, TB_GATE_WAIT);
        tell_of(supervisor, "holding back", job);
        break;
    case TB_ORDER_PAUSE:
        pause_job(supervisor, job);
        break;
    case TB_ORDER_RESUME:
        tb_job_signal(job, supervisor->attempt.tree, SIGCONT);
        break;
    case TB_ORDER_EVICT:
        evict(supervisor, job);
        break;
    case TB_ORDER_TOO_BIG:
        stop_for_size(supervisor, job);
        break;
    case TB_ORDER_TOO_MANY:
        if (supervisor->settings.may_restart)
            tb_attempt_stop(supervisor, TB_REASON_TOO_MANY_JOBS,
                            tb_strdup("jobs that tbuild cannot evict were about to use up memory and swap"));
        break;
    }
}
