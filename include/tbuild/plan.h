/* plan.h: facts in; variable changes, repairs and findings out. Pure: no I/O and no clock. */
#ifndef TBUILD_PLAN_H
#define TBUILD_PLAN_H

#include "tbuild/facts.h"

/* Whether a variable steers builds. These are handed through sudo and shown in reports, so none may be a secret. */
bool tb_plan_is_build_variable(const char *name);
void tb_plan_add_build_variables(struct tb_strv *chosen, const struct tb_strv *vars);

struct tb_change {
    char *name, *value, *reason;
};

enum tb_level { TB_HINT, TB_WARNING, TB_REFUSAL };

struct tb_finding {
    enum tb_level level;
    const char *kind;
    char *text, *remedy; /* the remedy may be NULL, and may end in a `command` */
};

struct tb_plan {
    struct tb_change *changes;
    struct tb_finding *findings;
    size_t change_count, finding_count;
    struct tb_strv vars;        /* the command's, with the changes made */
    char *stale_cache;          /* why the cache must be moved aside, or NULL */
    struct tb_strv asked;       /* with that, the lines for TB_CACHE_ASKED_FILE */
    struct tb_strv replacement; /* what to run, where the tree no longer takes the command */
};

/* What remedies have called for, in the attempts so far. */
struct tb_fixes {
    struct tb_strv vars;
    bool fresh_cache; /* for the next attempt only */
};

struct tb_plan_request {
    bool no_env, gated, may_replace_command;
    uint64_t memory_kib;          /* the build's limit, or 0 */
    const struct tb_fixes *fixes; /* or NULL; the facts must have been read with their variables as overrides */
};

void tb_plan_make(struct tb_plan *plan, const struct tb_facts *facts, const struct tb_plan_request *request);
void tb_plan_add_finding(struct tb_plan *plan, enum tb_level level, const char *kind, const char *text,
                         const char *remedy);
bool tb_plan_refuses(const struct tb_plan *plan);
/* A report's `environment`. When `forced`, refusals are warnings. */
json_t *tb_plan_json(const struct tb_plan *plan, bool forced);
void tb_plan_done(struct tb_plan *plan);

/* What a report's `remedy` comes to for this build. */
struct tb_plan_fix {
    struct tb_strv vars;      /* NAME=value, each a change from the plan */
    struct tb_strv overruled; /* the same, where the user has set another value */
    struct tb_strv command;   /* the command with a lower -j, or empty */
    bool fresh_cache, retry;
};

void tb_remedy_translate(struct tb_plan_fix *ret, const json_t *remedy, const struct tb_facts *facts,
                         const struct tb_plan *plan, char *const *command);
void tb_plan_fix_done(struct tb_plan_fix *remedy);

/* Judges a wheel by its name, as pip does. Returns `supported`, `tags` (each with `part`, `value`, `accepted` and
 * `text`) and `advice`; or NULL when it is not a wheel's name. */
json_t *tb_wheel_judge(const char *file_name, const struct tb_wheel_target *target);

#endif
