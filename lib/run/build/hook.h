/* hook.h: the --on-finish command. */
#ifndef TBUILD_RUN_HOOK_H
#define TBUILD_RUN_HOOK_H

#include "tbuild/service.h"

/* Runs a shell command with the result in its variables, and feeds the watchdog until it ends. Its failure is
 * mentioned, and changes nothing. */
void hook_run(const char *command, const struct tb_run_result *result, const char *summary, const char *report_path,
              struct tb_notifier *notifier);

#endif
