/* advice.h: finds the rule that explains a cause, and words its advice for what is known of this build. */
#ifndef TBUILD_DIAGNOSE_ADVICE_H
#define TBUILD_DIAGNOSE_ADVICE_H

#include "tool_failures.h"

struct adviser {
    const struct tb_rules *rules;
    const struct tb_matcher *matcher;
    struct tb_strv values;
};

/* The same error in the words of GCC or GNU ld, or NULL where it has no others. */
char *advice_reword(const struct tb_rules *rules, const char *message);
/* What an error says is missing, as "header cudnn.h"; or NULL. */
char *advice_find_wanted(const struct tb_rules *rules, const char *message);
/* The first rule that fits the failure, or NULL. What its match tells is left among the values. */
const struct tb_rule *advice_find_rule(struct adviser *adviser, const struct failure *failure);
/* Adds the rule's advice and its remedy to the diagnosis. */
void advice_give(const struct adviser *adviser, const struct tb_rule *rule, struct tb_diagnosis *diagnosis);
/* The same for advice that rules share, by its name, such as "@less-memory". */
void advice_give_shared(const struct adviser *adviser, const char *name, struct tb_diagnosis *diagnosis);

#endif
