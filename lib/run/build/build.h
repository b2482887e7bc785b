#ifndef TBUILD_RUN_BUILD_H
#define TBUILD_RUN_BUILD_H

#include "tbuild/run.h"

/* Runs the build in this process, from preflight to report, and returns the exit status. */
int run_build(const struct tb_options *options);

#endif
