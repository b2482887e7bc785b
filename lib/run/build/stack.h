/* stack.h: the builds that must succeed before this one. */
#ifndef TBUILD_RUN_STACK_H
#define TBUILD_RUN_STACK_H

#include "unattended.h"

/* Waits for each. If one does not succeed, it returns false, and the result says why unless the run was cancelled. */
bool stack_await(struct unattended *unattended, struct tb_run_result *result);

#endif
