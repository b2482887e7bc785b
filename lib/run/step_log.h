#ifndef TBUILD_RUN_STEP_LOG_H
#define TBUILD_RUN_STEP_LOG_H

#include "tbuild/report.h"

/* If the cause lies in the files to which CMake's ExternalProject points, and they are here, takes it from them. */
void tb_follow_step_log(const struct tb_rules *rules, struct tb_run_result *result);

#endif
