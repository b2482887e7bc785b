/* jobs.h: the governor's jobs, as real processes. A gated job is what runs below a wrapper. An ungated job is any other
 * large process without children, such as a static compiler: it is paused only to save the machine. */
#ifndef TBUILD_SUPERVISE_JOBS_H
#define TBUILD_SUPERVISE_JOBS_H

#include "../supervisor.h"

struct job {
    struct tb_job governed; /* first, so that the governor's pointer is ours */
    struct job *next;
    struct tb_process process; /* of a gated job, only the wrapper's pid */
    struct tb_client *wrapper;
    char *file, *output;
    uint64_t key;
    int ticket;
    struct tb_kill_tree eviction;
};

/* The job takes over the model's strings. */
struct job *tb_job_add(struct tb_supervisor *supervisor, struct job model);
/* `peak_kib` is 0 unless the job ran to its end. */
void tb_job_remove(struct tb_supervisor *supervisor, struct job *job, uint64_t peak_kib);
struct job *tb_job_find(const struct tb_attempt *attempt, pid_t pid);
/* Whether the process at this index is a part of the job. Its wrapper is not. */
bool tb_job_owns(const struct job *job, const struct tb_tree *tree, int at);
void tb_job_signal(const struct job *job, const struct tb_tree *tree, int signal);

/* census.c */
void tb_census_take(struct tb_supervisor *supervisor);

/* ungoverned.c */
bool tb_ungoverned_is_news(struct tb_supervisor *supervisor, enum tb_ungoverned kind); /* true once */
void tb_ungoverned_check_job(struct tb_supervisor *supervisor, const struct job *job); /* of a new ungated job */
void tb_ungoverned_check(struct tb_supervisor *supervisor);                            /* after each sample */

#endif
