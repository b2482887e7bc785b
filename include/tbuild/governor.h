/* governor.h: memory samples and job events in; admit, pause and evict out (docs/architecture.md).
 * Pure: it does no I/O, reads no clock and allocates nothing but itself. */
#ifndef TBUILD_GOVERNOR_H
#define TBUILD_GOVERNOR_H

#include "tbuild/gate.h"
#include "tbuild/sys.h"

enum tb_job_state { TB_JOB_WAITING, TB_JOB_RUNNING, TB_JOB_PAUSED, TB_JOB_LEAVING };

/* Why a job waits, is paused or was evicted. Other builds read these numbers. */
enum tb_hold {
    TB_HOLD_MEMORY,
    TB_HOLD_PEERS,          /* the memory is another build's */
    TB_HOLD_OTHER_PROGRAMS, /* or that of something else */
    TB_HOLD_JOB_LIMIT,
    TB_HOLD_PRESSURE, /* systemd-oomd would end the build */
    TB_HOLD_DISK,
    TB_HOLD_RERUN, /* a job that was killed runs alone in its build */
    TB_HOLDS,
};

/* nvcc runs one program after another, and each starts from nothing. Most other jobs stay in the first stage. */
enum tb_stage {
    TB_STAGE_FIRST, /* until its first peak has passed: for nvcc, that of cicc's front end */
    TB_STAGE_TAIL,  /* it has given most of that memory back, as cicc does before it optimises */
    TB_STAGE_PTXAS,
    TB_STAGE_NEXT_ARCH, /* another front end */
    TB_STAGE_HOST,
    TB_STAGES,
};

/* The caller owns it, and keeps it in place from tb_governor_add to tb_governor_remove. */
struct tb_job {
    /* Set by the caller before it is added */
    bool gated;              /* or else it is running already, and is paused only to save the machine */
    bool restartable;        /* it may be evicted. The caller can take that back at any time */
    bool known;              /* a compiler or linker: nothing else counts as progress */
    enum tb_job_class class; /* only jobs of one class say anything about each other */
    uint64_t kind;           /* and most those of one kind, its siblings */
    uint64_t source_kib;     /* the size of its source file, or 0 */
    uint64_t remembered_kib; /* its peak in an earlier build, or 0 */
    uint64_t remembered_ms;  /* and its duration then */
    uint64_t reached_kib;    /* or its size when it was cut short there */
    uint64_t usual_kib;      /* what its kind needs on one thread, until a sibling has shown it; or 0 */
    unsigned threads;        /* of nvcc, which the governor may lower to one; 0 for any other job */
    /* Kept up to date by the caller */
    unsigned workers; /* jobs inside it, as in an LTO link. While it has any, it only waits for them */
    uint64_t rss_kib, cpu_ticks;
    char program[16]; /* the name of its largest process */
    bool runnable;    /* it has the processor or a disk, or waits for one */

    /* The governor's, for the caller to read */
    enum tb_job_state state;
    enum tb_hold hold;  /* unless it is running */
    uint64_t peak_kib;  /* over all attempts */
    uint64_t claim_kib; /* what it is expected to need */
    uint64_t worked_ms; /* in this attempt, less pauses */
    uint64_t asked_ms, admitted_ms;
    uint64_t queued_ms; /* when it took its place among the admitted jobs */
    unsigned evictions, reruns;

    /* The governor's alone */
    struct tb_job *next;
    uint64_t last_rss_kib, last_cpu_ticks;
    struct tb_course {
        enum tb_stage stage;
        uint64_t highest_kib, first_kib; /* the most that it has held, and that it held in the first stage */
        uint64_t stage_kib;              /* and in this one, since it stopped falling */
        uint64_t crest_kib;              /* from which a fall is measured */
        uint64_t peaked_ms;              /* of its work, when it last grew */
        bool has_run_cicc, is_falling;
    } course; /* of this attempt */
    uint64_t paused_ms;
    unsigned overtaken, releases, vain_waits;
    bool growing, announced;
    bool outgrew;  /* the capacity, on its several threads */
    bool released; /* it runs although it does not fit, since others may be waiting for it */
    struct {
        uint64_t capacity_kib, from_ms, until_ms;
    } awaits; /* after other programs have crowded it out */
};

/* A job of another build on this machine. */
struct tb_peer_job {
    enum { TB_PEER_ADMITTED, TB_PEER_NEXT_IN_LINE, TB_PEER_SUSPENDED } state;
    bool restartable;
    int64_t since_ms; /* when it was admitted, or else asked. It goes first only if that is earlier, not on a tie */
    uint64_t rss_kib, claim_kib;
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
    TB_ORDER_NO_ROOM,    /* so is the job with other programs, for which it has waited long enough */
};

struct tb_governor_limits {
    uint64_t memory_kib; /* the most that the build may hold, or 0 */
    unsigned jobs;       /* that may run at once, or 0 */
    bool disk_is_full;   /* then none may start */
    unsigned cores;      /* that the jobs share, or 0 */
};

struct tb_governor_state {
    uint64_t budget_kib;   /* what the whole build may hold */
    uint64_t capacity_kib; /* what jobs may hold together */
    uint64_t jobs_kib;     /* what they do hold */
    uint64_t claimed_kib;  /* what those admitted are expected to need */
    uint64_t others_kib;   /* what the rest of the machine holds */
    unsigned running, held;
    enum tb_hold hold; /* why the first of them is held */
    /* Since the start */
    uint64_t held_ms; /* while any job was waiting or paused */
    uint64_t held_for_ms[TB_HOLDS];
    uint64_t lost_ms; /* of work that had to be done again */
    unsigned evictions, pauses, reruns;
};

struct tb_governor;

/* `obey` must not call the governor, but to read its state. `seed` should differ between builds, which then do not
 * retry in step. */
struct tb_governor *tb_governor_new(void (*obey)(void *, struct tb_job *, enum tb_order), void *data, uint64_t seed);
void tb_governor_free(struct tb_governor *governor);
void tb_governor_limit(struct tb_governor *governor, struct tb_governor_limits limits);

void tb_governor_add(struct tb_governor *governor, struct tb_job *job, uint64_t now_ms);
/* `peak_kib` is the peak of a job that ran to its end, as far as the caller knows it; otherwise 0. */
void tb_governor_remove(struct tb_governor *governor, struct tb_job *job, uint64_t peak_kib, uint64_t now_ms);
/* An evicted job is gone, and waits again. */
void tb_governor_cleared(struct tb_governor *governor, struct tb_job *job, uint64_t now_ms);
/* Something else killed the job. Returns whether it waits to run again; if not, it is as it was. */
bool tb_governor_killed(struct tb_governor *governor, struct tb_job *job, uint64_t now_ms);

/* The array must stay in place until the next call. */
void tb_governor_set_peers(struct tb_governor *governor, const struct tb_peer_job *jobs, size_t count);
/* The waiting job that other builds should leave room for, or NULL. */
const struct tb_job *tb_governor_next_in_line(const struct tb_governor *governor);

/* `build_kib` is held by all the build's processes, jobs included. `memory` is NULL where it cannot be read. */
void tb_governor_observe(struct tb_governor *governor, const struct tb_memory *memory, uint64_t build_kib,
                         uint64_t now_ms);
/* Gives orders. Returns the milliseconds until it needs the next observation. */
uint64_t tb_governor_decide(struct tb_governor *governor, uint64_t now_ms);
/* Lets one job run that is held back, since the others may be waiting for it. */
void tb_governor_release(struct tb_governor *governor, uint64_t now_ms);
struct tb_governor_state tb_governor_state(const struct tb_governor *governor);

/* A job's `usual_kib` where none of its kind has ever run. `shipped_kib` is from its package's file, or 0. */
uint64_t tb_job_usual_kib(bool is_nvcc, bool includes_torch, uint64_t shipped_kib);
uint64_t tb_job_shown_kib(const struct tb_job *job); /* the `usual_kib` that it has shown for its siblings */
/* A job that takes more than a job's fair share of memory keeps others from running, and weighs so much more. */
uint64_t tb_job_weight_ms(uint64_t duration_ms, uint64_t peak_kib, uint64_t fair_share_kib);

#endif
