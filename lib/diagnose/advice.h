/* advice.h: finds the rule that explains a cause, and words its advice for what is known of this build. */
#ifndef TBUILD_DIAGNOSE_ADVICE_H
#define TBUILD_DIAGNOSE_ADVICE_H

#include "tool_failures.h"

/* The first rule that fits the failure, or NULL. The groups of its match are left among the values. */
const struct tb_rule *advice_find_rule(const struct tb_rules *rules, const struct tb_matcher *matcher,
                                       const struct failure *failure, struct tb_strv *values);
/* Adds the rule's advice and its remedy to the diagnosis. */
void advice_give(const struct tb_rule *rule, const struct tb_strv *values, struct tb_diagnosis *diagnosis);

#endif
