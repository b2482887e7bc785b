/* status.h: the picture of a running build that is shown once a second. */
#ifndef TBUILD_SUPERVISE_STATUS_H
#define TBUILD_SUPERVISE_STATUS_H

#include "../memory/jobs.h"
#include "eta.h"

void tb_status_report(struct tb_jobs *jobs, struct tb_pace *pace, struct tb_progress progress, bool has_terminal);

#endif
