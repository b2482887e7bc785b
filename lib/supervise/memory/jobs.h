/* jobs.h: the governor's jobs, as real processes. A gated job is what runs below a wrapper. An ungated one is any other
 * large process without children, such as a static compiler: it is paused only to save the machine. */
#ifndef TBUILD_SUPERVISE_JOBS_H
#define TBUILD_SUPERVISE_JOBS_H

#include "../end.h"
#include "../process/process.h"
#include "tbuild/record.h"
#include "tbuild/remedy.h"

struct job {
    struct tb_job governed; /* first, so that the governor's pointer is ours */
    struct job *next;
    struct tb_process process; /* where there is a wrapper, only its pid */
    struct tb_client *wrapper;
    bool is_served; /* sccache's server runs it, so it is gated without a wrapper */
    pid_t link;     /* of an LTO worker: the wrapper of the job that it works for */
    char *file, *output, *depfile;
    uint64_t key;
    uint64_t largest_kib; /* of its processes */
    bool targets_gpu;
    bool is_preliminary;     /* a cache's preprocessing: it is governed, but is not the file's compile */
    struct tb_nvcc_job nvcc; /* as its command has it */
    int ticket;
    enum { DISK_IS_FINE, DISK_IS_SUSPECT, DISK_IS_BEING_READ } disk; /* after it has failed with ENOSPC */
    uint64_t waits_since_ms;
    struct tb_buf failure; /* the encoded job, as its parts arrive */
    struct tb_kill_tree eviction;
};

/* Each of these is noted at most once in a run. */
enum tb_memory_note {
    TB_NOTE_OVERSIZE,
    TB_NOTE_OVER_LIMIT,
    TB_NOTE_BEYOND_GATE,
    TB_NOTE_UNSEEN_BY_PEERS,
    TB_NOTE_CROWDED_OUT,
    TB_NOTE_PRESSURE,
    TB_NOTE_PAUSE,
    TB_NOTE_THREADS,
    TB_NOTE_KINDS,
};

struct tb_jobs {
    struct tb_context *context;
    struct tb_memory_reader *memory;
    struct tb_governor *governor;
    struct tb_job_history *history;
    struct tb_unfinished *unfinished;
    uint64_t done_ms;        /* the weight of the finished jobs */
    uint64_t fair_share_kib; /* of the capacity, for each of the jobs that the build would run at once */
    unsigned most_at_once;
    struct tb_buf log_lines;
    bool noted[TB_NOTE_KINDS];
    struct tb_governor_limits limits;
    struct tb_memory sample; /* the latest; zeroed where it cannot be read */
    uint64_t daemons_due_ms;

    /* Other builds */
    struct tb_peer_file peer_file;
    struct tb_peer_job *peer_jobs;
    size_t peer_job_count;
    bool has_peers;

    /* Of the present attempt */
    struct tb_scanner *scanner;
    const struct tb_tree *tree;
    bool gated;
    struct job *list;
    uint64_t sample_due_ms, build_kib, requested_ms;
    struct tb_failed_jobs failed;
    bool killed_alone; /* as in struct tb_end */
    struct tb_end end; /* set when the governor decides to stop the build */
};

/* scheduler.c: all that the rest of the supervisor calls */
void tb_jobs_init(struct tb_jobs *jobs, struct tb_context *context);
void tb_jobs_begin_attempt(struct tb_jobs *jobs, struct tb_scanner *scanner, bool gated);
void tb_jobs_on_message(struct tb_jobs *jobs, struct tb_client *client, const struct tb_gate_message *message);
struct tb_end tb_jobs_step(struct tb_jobs *jobs);
void tb_jobs_limit(struct tb_jobs *jobs, struct tb_governor_limits limits);
/* A job that has failed with ENOSPC waits until free space has been read. Returns whether any job waits. */
bool tb_jobs_await_disk_check(struct tb_jobs *jobs);
void tb_jobs_settle_full_disk(struct tb_jobs *jobs, bool runs_again);
void tb_jobs_end_attempt(struct tb_jobs *jobs);
void tb_jobs_done(struct tb_jobs *jobs);

/* jobs.c */
void tb_jobs_note_once(struct tb_jobs *jobs, enum tb_memory_note kind, const char *format, ...) TB_PRINTF(3);
void tb_job_recall(struct tb_job *job, const struct tb_job_size *size);       /* which may be NULL */
struct job *tb_job_add(struct tb_jobs *jobs, struct job model);               /* takes over the model's strings */
void tb_job_clear(struct tb_jobs *jobs, struct job *job);                     /* after its processes have gone */
void tb_job_remove(struct tb_jobs *jobs, struct job *job, uint64_t peak_kib); /* 0 unless it ran to its end */
void tb_job_log(struct tb_jobs *jobs, struct job *job, int end);              /* in the job log and the history */
struct job *tb_job_find(const struct tb_jobs *jobs, pid_t pid);
/* Whether the process at this index is a part of the job. Its wrapper is not. */
bool tb_job_owns(const struct job *job, const struct tb_tree *tree, int at);
bool tb_job_is_stopped(const struct job *job); /* or is due a SIGSTOP */
void tb_job_signal(const struct job *job, const struct tb_tree *tree, int signal);

/* sample.c */
void tb_jobs_sample(struct tb_jobs *jobs);
void tb_jobs_note_excess(struct tb_jobs *jobs); /* if the latest sample is over --memory */

/* peers.c */

/* How far another build's state file is believed. Any user can write one. */
enum tb_peer_standing {
    TB_PEER_IGNORED, /* its memory counts as that of any other program */
    TB_PEER_SILENT,  /* likewise, but it is expected to give that back */
    TB_PEER_BELIEVED,
};

enum tb_peer_standing tb_peer_standing(const struct tb_peer_state *peer, const struct tb_memory *memory,
                                       uint64_t now_ms);
void tb_jobs_read_peers(struct tb_jobs *jobs);
void tb_jobs_publish(struct tb_jobs *jobs);
struct tb_listed_job tb_job_listed(const struct tb_jobs *jobs, const struct job *job);

/* enforce.c */
struct tb_strv tb_job_advise_on_size(const struct job *job, uint64_t needed_kib); /* for a struct tb_end */
void tb_jobs_enforce(void *data, struct tb_job *governed, enum tb_order order);

/* stats.c */
void tb_stats_init(struct tb_stats *stats, uint64_t limit_kib);
void tb_stats_add_sample(struct tb_stats *stats, uint64_t elapsed_ms, uint64_t build_kib,
                         const struct tb_governor_state *state);
void tb_stats_add_heat(struct tb_stats *stats, struct tb_heat heat, uint64_t span_ms);
void tb_stats_add_job(struct tb_stats *stats, const char *file, uint64_t peak_kib, uint64_t duration_ms);

#endif
