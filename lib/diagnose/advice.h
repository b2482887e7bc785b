/* advice.h: finds the rule that explains a cause, and words its advice for what is known of this build. */
#ifndef TBUILD_DIAGNOSE_ADVICE_H
#define TBUILD_DIAGNOSE_ADVICE_H

#include "propagate.h"

/* The first rule that fits the failure, or NULL. Its captures are left in `known`. */
const struct rule *advice_find_rule(const struct tb_rules *rules, const struct matcher *matcher,
                                    const struct failure *failure, struct known *known);
/* Adds the rule's advice and its remedy to the diagnosis. */
void advice_give(const struct rule *rule, const struct known *known, struct tb_diagnosis *diagnosis);

#endif
