/* make_jobs.h: what a make's unfinished jobs are for. It has no way to be asked, so this is read from its memory. */
#ifndef TBUILD_SUPERVISE_MAKE_JOBS_H
#define TBUILD_SUPERVISE_MAKE_JOBS_H

#include "tbuild/sys.h"

struct tb_make_job {
    pid_t pid;    /* of the present line of its recipe, which may just have ended */
    char *target; /* an absolute path; NULL for a folder that is known to be phony */
    char *script; /* the lines of the recipe so far */
    bool has_prerequisites;
};

struct tb_make_jobs {
    struct tb_make_job *items;
    size_t count;
};

/* A job that cannot be read for certain is left out, as all are without the right to trace the process. */
struct tb_make_jobs tb_make_jobs_read(pid_t make);
void tb_make_jobs_done(struct tb_make_jobs *jobs);

#endif
