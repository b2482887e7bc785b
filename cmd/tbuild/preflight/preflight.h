/* preflight.h: everything about a build's environment, from the facts before it to the import after it. */
#ifndef TBUILD_PREFLIGHT_H
#define TBUILD_PREFLIGHT_H

#include "options/options.h"
#include "tbuild/diagnose.h"
#include "tbuild/plan.h"

struct preflight;

/* Reads the facts for the options' command, in the current folder and environment, and plans. It changes nothing.
 * The options must outlive it. */
struct preflight *preflight_new(const struct options *options);
/* The same for `doctor` and `env`, where no command means the usual one, and no build follows. */
struct preflight *preflight_inspect(const struct options *options);
void preflight_free(struct preflight *preflight);

/* Sets a report's `facts` and `environment`. Call it again after preflight_apply() and after a remedy. */
void preflight_describe(const struct preflight *preflight, json_t *report);
/* Says each change and warning with its reason. Refusals are left to the summary, except under --force. */
void preflight_announce(const struct preflight *preflight);
void preflight_announce_findings(const struct preflight *preflight, bool refusals);
/* NAME=value (reason) */
char *describe_change(const struct tb_change *change, const struct tb_facts *facts);
/* A finding's remedy without the backticks, which a shell would act on if they were pasted. */
char *plain_remedy(const char *remedy);
bool preflight_refuses(const struct preflight *preflight); /* never under --force */
/* Takes the tree's lock, which dies with the process, and makes the repairs, saying so. A failure adds a
 * refusal; under --force it is said, and the result is 0. */
int preflight_apply(struct preflight *preflight);

/* What the command builds, else the current folder. */
const char *preflight_tree(const struct preflight *preflight);
/* Whether it is one of PyTorch's own commands, which are safe to run again. */
bool preflight_is_pytorch(const struct preflight *preflight);

/* These last until the next remedy. */
char *const *preflight_command(const struct preflight *preflight);
const struct tb_strv *preflight_vars(const struct preflight *preflight); /* the command's whole environment */
const struct tb_facts *preflight_facts(const struct preflight *preflight);
const struct tb_plan *preflight_plan(const struct preflight *preflight);

/* Applies a report's `remedy` for another attempt, and returns what was done, in words. NULL when it would change
 * nothing or was already tried; `fewer_jobs` may repeat until one job is left. */
char *preflight_remedy(struct preflight *preflight, const json_t *remedy);
/* The shell line that does the same by hand, or NULL. */
char *preflight_next_command(const struct preflight *preflight, const json_t *remedy);

/* After a successful build: a report's `import_check`, or NULL when the command did not install torch. */
json_t *preflight_check_import(const struct preflight *preflight, const struct tb_rules *rules);

#endif
