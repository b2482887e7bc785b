/* job_runs.h: what the runs of a build's jobs add up to. Pure. */
#ifndef TBUILD_REPORT_JOB_RUNS_H
#define TBUILD_REPORT_JOB_RUNS_H

#include "tbuild/report.h"

/* Gives each run a lane, from 0 up, in which it overlaps no other: while it ran, or else while it waited. The caller
 * frees them. */
unsigned *job_runs_lanes(const struct tb_run_result *result, bool of_waits);

struct folder_time {
    char *folder;
    uint64_t worked_ms;
    unsigned jobs;
};

/* The longest first. The caller frees each folder, and the array. */
struct folder_time *job_runs_by_folder(const struct tb_run_result *result, size_t *ret_count);
/* Adds, in words, what would have made the build faster. */
void job_runs_add_savings(const struct tb_run_result *result, struct tb_strv *savings);

#endif
