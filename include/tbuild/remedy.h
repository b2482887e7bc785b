/* remedy.h: what a diagnosis's remedy comes to for one build. Pure. */
#ifndef TBUILD_REMEDY_H
#define TBUILD_REMEDY_H

#include "tbuild/diagnose.h"
#include "tbuild/plan.h"

struct tb_plan_fix {
    struct tb_strv vars;      /* NAME=value, each a change from the plan */
    struct tb_strv overruled; /* the same, where the user has set another value */
    struct tb_strv command;   /* the command with a lower -j, or empty */
    bool fresh_cache, retry;
};

void tb_remedy_translate(struct tb_plan_fix *ret, const struct tb_remedy *remedy, const struct tb_facts *facts,
                         const struct tb_plan *plan, char *const *command);
void tb_plan_fix_done(struct tb_plan_fix *fix);

#endif
