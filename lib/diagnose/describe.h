/* describe.h: an error as the diagnoser's callers see it. */
#ifndef TBUILD_DIAGNOSE_DESCRIBE_H
#define TBUILD_DIAGNOSE_DESCRIBE_H

#include "error.h"

/* The rule is the one that explains it, or NULL. */
struct tb_error describe(const struct error *error, const struct tb_rule *rule);
/* The same, with its place in the source, its reason and the lines around it. */
struct tb_error describe_cause(const struct error *error, const struct tb_rule *rule, const struct tb_strv *values);

#endif
