/* Jobs and lists from text, for the suites of this folder. */
#ifndef TBUILD_TESTS_JOB_H
#define TBUILD_TESTS_JOB_H

#include "suite.h"
#include "tbuild/remedy.h"

struct tb_failed_job job_of(const char *command); /* its words are separated by spaces */
void assert_joined(const struct tb_strv *list, const char *separator, const char *expected);

#endif
