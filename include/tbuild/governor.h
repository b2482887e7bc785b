/* governor.h: memory samples and job events in; admit, pause and evict out (docs/memory.md).
 * Pure: it does no I/O, reads no clock and allocates nothing but itself. */
#ifndef TBUILD_GOVERNOR_H
#define TBUILD_GOVERNOR_H

#include "tbuild/sys.h"

enum tb_job_state { TB_JOB_WAITING, TB_JOB_RUNNING, TB_JOB_PAUSED, TB_JOB_LEAVING };

/* The caller owns it, and keeps it in place from tb_governor_add to tb_governor_remove. */
struct tb_job {
    /* Set by the caller before it is added */
    bool gated;              /* or else it is running already, and is paused only to save the machine */
    bool restartable;        /* it may be evicted. The caller can take that back at any time */
    bool known;              /* a compiler or linker: nothing else counts as progress */
    uint64_t remembered_kib; /* its peak in an earlier build, or 0 */
    uint64_t remembered_ms;  /* and its duration then */
    unsigned threads;        /* of nvcc, which the governor may lower to one; 0 for any other job */
    uint64_t thread_kib;     /* what each of them is taken to need, until jobs of this build have shown it */
    /* Set by the caller before each tb_governor_observe */
    uint64_t rss_kib, cpu_ticks;
    bool runnable; /* it has the processor or a disk, or waits for one */

    /* The governor's, for the caller to read */
    enum tb_job_state state;
    uint64_t peak_kib;  /* over all attempts */
    uint64_t claim_kib; /* what it is expected to need */
    uint64_t worked_ms; /* in this attempt, less pauses */
    unsigned evictions, reruns;

    /* The governor's alone */
    struct tb_job *next;
    uint64_t last_rss_kib, last_cpu_ticks;
    uint64_t peaked_ms;   /* of its work, when it last grew */
    uint64_t highest_kib; /* in this attempt */
    uint64_t paused_ms;
    unsigned overtaken, releases;
    bool growing, announced;
    bool outgrew;  /* the capacity, on its several threads */
    bool released; /* it runs although it does not fit, since others may be waiting for it */
    uint64_t wait_for_capacity_kib, wait_until_ms;
};

enum tb_order {
    TB_ORDER_ADMIT,
    TB_ORDER_HOLD, /* only says, once, that the job has to wait */
    TB_ORDER_PAUSE,
    TB_ORDER_RESUME,
    TB_ORDER_EVICT,
    TB_ORDER_ONE_THREAD, /* to a waiting job, whose threads and claim are still the old ones */
    TB_ORDER_TOO_BIG,    /* alone, the job is about to exhaust the machine */
    TB_ORDER_TOO_MANY,   /* so are jobs that cannot be evicted, together */
};

struct tb_governor_state {
    uint64_t budget_kib;   /* what the whole build may hold */
    uint64_t capacity_kib; /* what jobs may hold together */
    uint64_t jobs_kib;     /* what they do hold */
    uint64_t claimed_kib;  /* what those admitted are expected to need */
    unsigned running, held;
    /* Since the start */
    uint64_t held_ms; /* while any job was waiting or paused */
    uint64_t lost_ms; /* of work that had to be done again */
    unsigned evictions, pauses, reruns;
};

struct tb_governor;

/* `limit_kib` is the most that the build may hold, or 0. `obey` must not call the governor, but to read its state. */
struct tb_governor *tb_governor_new(uint64_t limit_kib, void (*obey)(void *, struct tb_job *, enum tb_order),
                                    void *data);
void tb_governor_free(struct tb_governor *governor);

void tb_governor_add(struct tb_governor *governor, struct tb_job *job, uint64_t now_ms);
/* `peak_kib` is the peak of a job that ran to its end, as far as the caller knows it; otherwise 0. */
void tb_governor_remove(struct tb_governor *governor, struct tb_job *job, uint64_t peak_kib, uint64_t now_ms);
/* An evicted job is gone, and waits again. */
void tb_governor_cleared(struct tb_governor *governor, struct tb_job *job, uint64_t now_ms);
/* Something else killed the job. Returns whether it waits to run again; if not, it is as it was. */
bool tb_governor_killed(struct tb_governor *governor, struct tb_job *job, uint64_t now_ms);

/* `build_kib` is held by all the build's processes, jobs included. `memory` is NULL where it cannot be read. */
void tb_governor_observe(struct tb_governor *governor, const struct tb_memory *memory, uint64_t build_kib,
                         uint64_t now_ms);
/* Gives orders. Returns the milliseconds until it needs the next observation. */
uint64_t tb_governor_decide(struct tb_governor *governor, uint64_t now_ms);
/* Lets one job run that is held back, since the others may be waiting for it. */
void tb_governor_release(struct tb_governor *governor, uint64_t now_ms);
struct tb_governor_state tb_governor_state(const struct tb_governor *governor);

#endif
