#ifndef TBUILD_RUN_BUILD_H
#define TBUILD_RUN_BUILD_H

#include "tbuild/run.h"

/* Runs the build in this process, from preflight to report, and returns the exit status. */
int run_build(const struct tb_options *options);

/* Does all that a refused run does, but to say that it has started. */
void run_unstarted(const struct tb_options *options, const char *kind, const char *text);

#endif
