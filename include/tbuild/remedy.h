/* remedy.h: from a diagnosis to a remedy with evidence, and to what that comes to for one build. Pure: lib/run looks at
 * the machine and replays jobs. */
#ifndef TBUILD_REMEDY_H
#define TBUILD_REMEDY_H

#include "tbuild/diagnose.h"
#include "tbuild/gate.h"
#include "tbuild/plan.h"

/* Which job printed the cause */

enum { TB_FAILED_JOBS_MAX = 16 };

struct tb_failed_jobs {
    struct tb_failed_job items[TB_FAILED_JOBS_MAX]; /* the first and the latest */
    size_t count;
    bool build_went_on; /* a job has begun since the last of them */
};

void tb_failed_jobs_add(struct tb_failed_jobs *jobs, struct tb_failed_job job); /* it takes the job */
struct tb_failed_job tb_failed_jobs_take(struct tb_failed_jobs *jobs, const struct tb_diagnosis *diagnosis);
void tb_failed_jobs_done(struct tb_failed_jobs *jobs);

/* Whether a file is the one that a build has missed */

struct tb_wanted {
    const char *sort, *name;      /* as in a rule's `check` */
    const char *tree;             /* the project's own folder, or NULL */
    const char *machine;          /* as in `uname -m` */
    const struct tb_strv *values; /* the diagnosis's */
};

enum tb_fit {
    TB_FIT_NONE,
    TB_FIT_DOUBTFUL, /* it has the name, and may be any project's */
    TB_FIT_FAIR,     /* it is worth telling of, if there is no better */
    TB_FIT_GOOD,
};

void tb_wanted_add_names(const struct tb_wanted *wanted, struct tb_strv *names); /* patterns for a search */
/* From FAIR on, `found` gets the values that the advice is worded with. */
enum tb_fit tb_wanted_judge(const struct tb_wanted *wanted, const char *path, struct tb_strv *found);

/* Advice to install something with apt */

void tb_apt_add_packages(const struct tb_diagnosis *diagnosis, struct tb_strv *packages);
/* Takes out the advice that a survey's `packages` disprove, saying why, and marks what it confirms. */
void tb_apt_judge(struct tb_diagnosis *diagnosis, const struct tb_strv *states, struct tb_strv *notes);

/* Changing the advice */

/* Puts this first. The advice that it takes the place of no longer begins as a guess does. */
void tb_advice_lead(struct tb_diagnosis *diagnosis, const char *text, enum tb_certainty certainty,
                    const char *evidence);
void tb_advice_drop(struct tb_diagnosis *diagnosis, size_t at);

/* Replaying a job, changed or not */

struct tb_trial {
    char *flags, *dropped, *compiler; /* any may be NULL */
    char *folder;                     /* NAME=folder, to add to a search path; or NULL */
    bool flags_first;                 /* as a variable would put them, where the build's own can overrule them */
};

struct tb_trials {
    struct tb_trial *items;
    size_t count;
};

enum tb_job_kind { TB_COMPILES_C, TB_COMPILES_CXX, TB_COMPILES_OTHER, TB_RUNS_NVCC, TB_LINKS };

enum tb_job_kind tb_job_kind(const struct tb_failed_job *job);
/* The names of other compilers that could do this job, the newest first. */
void tb_job_add_compilers(const struct tb_failed_job *job, struct tb_strv *names);
/* What a diagnosis suggests for this job, best first. `compilers` are those of the above that are installed. */
struct tb_trials tb_trials_for(const struct tb_diagnosis *diagnosis, const struct tb_failed_job *job,
                               const struct tb_strv *compilers);
struct tb_failed_job tb_trial_apply(const struct tb_trial *trial, const struct tb_failed_job *job);
char *tb_trial_describe(const struct tb_trial *trial); /* "with -include cstdint" */
void tb_trials_done(struct tb_trials *trials);
/* Changes a command so that all that it writes goes to this folder. False if it writes what is not known. */
bool tb_redirect_outputs(struct tb_strv *command, const char *folder);

/* What runs a job, which decides how a change can reach it. */
struct tb_builder {
    const struct tb_strv *vars; /* of the build */
    bool is_pytorch;
    char *cmake_folder; /* that holds its cache, or NULL */
    struct tb_strv cache;
};

/* The remedy that has the build make this change. It is empty where nothing can. */
struct tb_remedy tb_trial_deliver(const struct tb_trial *trial, const struct tb_failed_job *job,
                                  const struct tb_builder *builder);
/* Where the flag that the error names is in one of the user's variables, says so, and makes that the remedy. */
void tb_conclude_own_flag(struct tb_diagnosis *diagnosis, const struct tb_builder *builder);
/* Each changes the advice and the remedy. The first takes the new remedy. */
void tb_conclude_proved(struct tb_diagnosis *diagnosis, const struct tb_failed_job *job, const struct tb_trial *trial,
                        struct tb_remedy remedy, const struct tb_strv *vars);
void tb_conclude_disproved(struct tb_diagnosis *diagnosis, const struct tb_trial *trial);
void tb_conclude_passes_unchanged(struct tb_diagnosis *diagnosis);

/* One build's variables and command */

/* The value with these words or this folder added, or with this word taken out; NULL if that changes nothing. */
char *tb_value_append(const char *name, const char *value, const char *words);
char *tb_value_remove(const char *value, const char *word);

struct tb_plan_fix {
    struct tb_strv vars;      /* NAME=value, each a change from the plan */
    struct tb_strv overruled; /* the same, where the user has set another value */
    struct tb_strv command;   /* the command with a lower -j, or empty */
    struct tb_strv configure; /* a command to run first, or empty */
    bool fresh_cache, retry;
};

void tb_remedy_translate(struct tb_plan_fix *ret, const struct tb_remedy *remedy, const struct tb_facts *facts,
                         const struct tb_plan *plan, char *const *command);
void tb_plan_fix_done(struct tb_plan_fix *fix);

#endif
