/* values.h: what the rules' conditions and templates know of a build. */
#ifndef TBUILD_DIAGNOSE_VALUES_H
#define TBUILD_DIAGNOSE_VALUES_H

#include "tool_failures.h"

/* Adds what the log says, with the package's name as PyPI normalises it. */
void values_add_learned(struct tb_strv *values, const struct tb_strv *learned);
/* Adds what is known beyond the log, which wins, and then what follows from both. */
void values_add_context(struct tb_strv *values, const struct tb_diagnose_context *context);
void values_set_failure(struct tb_strv *values, const struct failure *failure);

#endif
