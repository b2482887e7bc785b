/* hook.h: the --on-finish command. */
#ifndef TBUILD_RUN_HOOK_H
#define TBUILD_RUN_HOOK_H

#include "tbuild/service.h"

/* Runs a shell command with the result in its variables. Returns NULL, or how it failed, which it has said.
 * The path may be NULL. */
char *hook_run(const char *command, const struct tb_run_result *result, const char *report_path);

#endif
