/* planner.h: what the parts of the plan share. */
#ifndef TBUILD_PLAN_PLANNER_H
#define TBUILD_PLAN_PLANNER_H

#include "tbuild/plan.h"

struct planner {
    const struct tb_facts *facts;
    const struct tb_plan_request *request;
    struct tb_plan *plan;
    struct tb_strv scratch;
    struct tb_versions archs; /* that CUDA code will be built for, as far as is known */
};

/* A string that lasts as long as the planner. */
const char *planner_hold(struct planner *planner, char *text);
#define WORDS(planner, ...) planner_hold(planner, tb_format(__VA_ARGS__))
#define LABEL(version) tb_version_label(version).text
const char *shell_word(struct planner *planner, const char *word);
/* The name in NAME=value. */
const char *name_of(struct planner *planner, const char *assignment);

const char *given_value(const struct planner *planner, const char *name);   /* the user's value; NULL if empty */
const char *planned_value(const struct planner *planner, const char *name); /* the same, after the changes so far */
const char *cached_value(const struct planner *planner,
                         const char *name); /* the cache's; NULL if empty or out of force */

void force_value(struct planner *planner, const char *name, const char *value, const char *reason);
/* A change that --no-env forbids. Returns whether it was made. */
bool adjust_value(struct planner *planner, const char *name, const char *value, const char *reason);
/* The same, for a variable that has no value yet. */
bool offer_value(struct planner *planner, const char *name, const char *value, const char *reason);

void add_hint(struct planner *planner, const char *kind, const char *text, const char *remedy);
void add_warning(struct planner *planner, const char *kind, const char *text, const char *remedy);
/* Only a warning where the command is a script, which may put the matter right itself. */
void add_refusal(struct planner *planner, const char *kind, const char *text, const char *remedy);

/* switches.c: USE_x and BUILD_x, in each era's spelling. */

enum tb_setting given_setting(struct planner *planner, const char *name);
enum tb_setting cached_setting(const struct planner *planner, const char *name);
enum tb_setting setting_in_force(struct planner *planner, const char *name); /* the user's, else the cache's */
void offer_off(struct planner *planner, const char *name, const char *reason);
void offer_cmake_flag(struct planner *planner, const char *flag, const char *reason);
void plan_spellings(struct planner *planner);

/* The steps. Each `..._in_cache` says why the cached configuration is known to fail here, or returns NULL. */

bool builds_pytorch(const struct planner *planner);
bool builds_cuda(struct planner *planner);
/* Refuses PyTorch. An extension may hold no CUDA code at all, so it gets a warning. */
void refuse_cuda(struct planner *planner, const char *kind, const char *text, const char *remedy);
void plan_toolkit(struct planner *planner);

void choose_archs(struct planner *planner);
const char *bad_archs_in_cache(struct planner *planner);
void plan_archs(struct planner *planner);

const char *bad_compiler_in_cache(struct planner *planner);
void plan_compiler(struct planner *planner);

const char *bad_nccl_in_cache(struct planner *planner);
void plan_nccl(struct planner *planner);

bool is_users_switch(const char *name); /* not one that PyTorch's scripts set themselves */
const char *wanted_build_type(struct planner *planner);
enum tb_setting wants_ninja(struct planner *planner);
void judge_cache(struct planner *planner);
void carry_options(struct planner *planner);

bool is_small_jetson(const struct tb_board *board);
void plan_jetson(struct planner *planner);
unsigned distcc_slots(const char *hosts); /* the jobs that a DISTCC_HOSTS list runs at once */
void plan_jobs(struct planner *planner);
void check_tree(struct planner *planner);
void check_python(struct planner *planner);
void check_machine(struct planner *planner);

#endif
