/* jobserver.h: from 4.4, a make that gets SIGTERM leaves the jobserver before it reaps its jobs. Their slots would be
 * lost to the rest of the build. */
#ifndef TBUILD_SUPERVISE_JOBSERVER_H
#define TBUILD_SUPERVISE_JOBSERVER_H

#include "make_jobs.h"

/* Gives them back on behalf of a make that is about to get that signal, if it is of such a version. */
void tb_jobserver_return_slots(pid_t make, const struct tb_make_jobs *jobs);

#endif
