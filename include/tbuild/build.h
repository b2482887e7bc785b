/* build.h: one build in this process: the preflight, the loop of attempts, and the replays after a failure. */
#ifndef TBUILD_BUILD_H
#define TBUILD_BUILD_H

#include "tbuild/remedy.h"
#include "tbuild/report.h"
#include "tbuild/supervise.h"

/* Runs the build in this process, from preflight to report, and returns the exit status. */
int tb_build_run(const struct tb_options *options);

/* Does all that a refused run does, but to say that it has started. */
void tb_build_refuse(const struct tb_options *options, const char *kind, const char *text);

/* The preflight: a build's environment, from the facts before it to the import after it */

struct tb_wheel_cache {
    char *shared; /* the installer's own */
    char *own;    /* the one that it gets instead, or NULL */
};

/* What one remedy has done to a CMake cache. */
struct tb_cache_change {
    char *path, *undo;   /* the latter is a command */
    char *before, *redo; /* its content and a command; NULL for a cache that was moved aside */
};

struct tb_preflight {
    const struct tb_options *options;
    const struct tb_packages *packages;
    bool inspecting;           /* for `doctor` and `env`, where no command means the usual one, and no build follows */
    char *tree;                /* what the command builds, else the current folder */
    struct tb_strv typed;      /* the user's command, with the options that remedies have changed */
    struct tb_action fixes;    /* the variables that remedies have set, and what the latest does before an attempt */
    struct tb_strv repairs;    /* made so far, in words */
    struct tb_strv configured; /* the commands that remedies have run, each as one text */
    struct tb_cache_change *cache_changes;
    size_t cache_change_count;
    char *redo;                    /* the command that makes those changes again, once they have been undone; or NULL */
    bool refreshed_cache, retried; /* by a remedy */
    struct tb_strv origin;         /* the facts `host`, `commit` and `dirty`, from before any repair */
    char *resume;                  /* a kept directory in which the next run should carry on, or NULL */
    int lock;                      /* or -1 */

    /* These last until the next remedy */
    struct tb_facts facts;
    struct tb_plan plan;
    struct tb_wheel_cache wheel_cache;
    char *object_cache;           /* the directory of the ccache that the gate runs, or NULL */
    struct tb_strv command, vars; /* what to run, and with what */
    struct tb_facts around;       /* for a script with an installer, those of the Python on PATH; else zeroed */
    char *constraints_file;       /* temporary, or NULL */
    struct tb_strv unplanned;     /* name=metadata of what the command has built and installed besides the plan's */
};

/* preflight.c. It reads the facts and plans, and changes nothing. The options and packages must outlive it. */
void tb_preflight_init(struct tb_preflight *preflight, const struct tb_options *options,
                       const struct tb_packages *packages, bool inspecting);
void tb_preflight_make_plan(struct tb_preflight *preflight); /* again */
/* After the command, reads the facts again for tb_note_install(). */
void tb_preflight_review_install(struct tb_preflight *preflight, struct tb_run_result *result);
void tb_preflight_done(struct tb_preflight *preflight);
void tb_preflight_describe(const struct tb_preflight *preflight, struct tb_run_result *result); /* its facts and plan */
bool tb_preflight_refuses(const struct tb_preflight *preflight); /* never under --force */
/* Whether it is one of PyTorch's own commands, which are safe to run again. */
bool tb_preflight_is_pytorch(const struct tb_preflight *preflight);
/* Adds a command with NAME=value words put in, after its first `start` words, where no prefix can drop them. */
void tb_add_with_vars(struct tb_strv *words, char *const *command, size_t start, const struct tb_strv *assignments);

/* announce.c. Refusals are left to the summary, except under --force. */
void tb_preflight_announce(const struct tb_preflight *preflight);
void tb_preflight_announce_findings(const struct tb_preflight *preflight, bool refusals);
char *tb_describe_change(const struct tb_change *change, const struct tb_facts *facts); /* NAME=value (reason) */

/* apply.c. Takes the tree's lock, which dies with the process, and makes the repairs, saying so. A failure adds a
 * refusal; under --force it is said, and the result is 0. */
int tb_preflight_apply(struct tb_preflight *preflight);
int tb_preflight_lock(struct tb_preflight *preflight);
char *tb_unused_cache_name(const char *cache);

/* stale_code.c. Before a build, and after one that has compiled for a GPU. */
void tb_remove_stale_code(struct tb_preflight *preflight);
void tb_excuse_new_code(const struct tb_preflight *preflight);

/* wheel_cache.c. The choice joins the plan's changes, and makes nothing yet. */
void tb_wheel_cache_choose(struct tb_preflight *preflight);
void tb_wheel_cache_redirect(const struct tb_wheel_cache *cache, struct tb_strv *argv); /* its --cache-dir */
/* Round each attempt. The first returns a lock, or -1. The second keeps all such caches within their bound. */
int tb_wheel_cache_open(const struct tb_preflight *preflight);
void tb_wheel_cache_close(const struct tb_preflight *preflight, int lock, bool succeeded);
bool tb_wheel_cache_has(const struct tb_preflight *preflight, const char *package);

/* torch.c */
char *tb_describe_constraints(const struct tb_plan *plan);   /* NULL for none */
void tb_preflight_constrain(struct tb_preflight *preflight); /* gives them to its command */
void tb_note_replacement(const struct tb_facts *before, const struct tb_facts *after, struct tb_run_result *result);
/* Notes a torch that was replaced, and each release that was picked to keep it, which the plan then expects. Lists
 * the packages that were built unplanned. */
void tb_note_install(struct tb_preflight *preflight, const struct tb_facts *after, struct tb_run_result *result);

/* Returns the KiB in a directory, and gives its files to the owner, unless that is NULL. */
uint64_t tb_walk_cache(char *directory, const struct tb_user *owner);

/* object_cache.c. The choice joins the plan, and makes nothing yet. The others go round each attempt. */
void tb_object_cache_choose(struct tb_preflight *preflight, const struct tb_plan_request *request);
void tb_object_cache_open(const struct tb_preflight *preflight);
void tb_object_cache_close(const struct tb_preflight *preflight);

/* action.c. Takes an action for another attempt, and returns what was done, in words. NULL when it would change
 * nothing or was already tried; `fewer_jobs` may repeat until one job is left. */
char *tb_preflight_take_action(struct tb_preflight *preflight, const struct tb_action *action);
/* After the last attempt, undoes what remedies did to CMake's caches if it failed, and notes what lasts. */
void tb_preflight_settle_caches(struct tb_preflight *preflight, struct tb_run_result *result);
/* Adds the command with which the user can take the remedies' action, if that changes anything. */
void tb_preflight_add_run_next(const struct tb_preflight *preflight, struct tb_remedies *remedies);

/* check.c. After a successful build. It tries what the command has installed and the wheels that it has made, and
 * notes an nvcc that never ran. A result that is known not to work becomes a failure. */
void tb_check_result(const struct tb_preflight *preflight, const struct tb_rules *rules, struct tb_run_result *result);
bool tb_compiled_anything(const struct tb_stats *stats);
/* During the build: a warning if the nvcc commands so far make nothing for the GPUs that it is for; or NULL. */
char *tb_check_commands(const struct tb_preflight *preflight, const struct tb_stats *stats);

/* Finishing a diagnosis */

/* If the cause lies in the files to which CMake's ExternalProject points, and they are here, takes it from them. */
void tb_follow_step_log(const struct tb_rules *rules, struct tb_run_result *result);

/* Spells out the mangled C++ names in an error's text, if c++filt is at hand. */
void tb_demangle(struct tb_error *error);

/* Replaying a failed job */

struct tb_replayer {
    const struct tb_rules *rules;
    const struct tb_strv *facts;
    uint64_t memory_kib;
    uint64_t deadline_ms; /* by tb_clock_ms; 0 for none */
    void (*on_status)(void *data, const struct tb_status *status);
    void *data;
};

/* Why this job cannot be replayed, as the end of a sentence; or NULL. */
char *tb_replay_obstacle(const struct tb_failed_job *job);
/* Runs the job under the governor, and fills an empty result. `output` may be NULL. */
void tb_replay_job(const struct tb_replayer *replayer, const struct tb_failed_job *job, struct tb_run_result *ret,
                   struct tb_buf *output);

enum { TB_PROOF_LIMIT_MS = 10 * 60 * 1000 };

/* The job has just failed again, with this result's diagnosis. `vars` and `command` are the build's. */
void tb_prove_remedy(const struct tb_replayer *replayer, const struct tb_failed_job *job, const struct tb_strv *vars,
                     char *const *command, struct tb_run_result *result);
bool tb_has_trials(const struct tb_diagnosis *diagnosis, const struct tb_failed_job *job);

#endif
