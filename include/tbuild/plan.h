/* plan.h: facts in; variable changes, repairs and findings out. Pure: no I/O and no clock. */
#ifndef TBUILD_PLAN_H
#define TBUILD_PLAN_H

#include "tbuild/packages.h"

/* Whether a variable steers builds. These are handed through sudo, and shown in reports. */
bool tb_plan_is_build_variable(const struct tb_packages *packages, const char *name);
void tb_plan_add_build_variables(const struct tb_packages *packages, struct tb_strv *chosen,
                                 const struct tb_strv *vars);

/* USE_x and BUILD_x */

enum tb_setting { TB_UNSET, TB_OFF, TB_ON };

bool tb_is_switch(const char *name);
enum tb_setting tb_setting_parse(const char *value);

/* The plan */

struct tb_change {
    char *name, *value, *reason;
};

/* What the gate does to compiler commands, in words. */
struct tb_command_change {
    char *text, *reason;
};

enum tb_level { TB_HINT, TB_WARNING, TB_REFUSAL };

struct tb_finding {
    enum tb_level level;
    char *kind, *text;
    struct tb_remedy remedy; /* which may have no text */
    bool presumes_build;     /* so it is moot if the installer finds a ready wheel */
};

/* The GPUs that a package is built for. */
struct tb_gpu_goal {
    struct tb_versions here;
    struct tb_versions listed; /* by the user */
    tb_version cuda;
    bool is_installed; /* on this machine */
    bool is_for_here;  /* and nothing says that it is meant for other GPUs */
};

/* What a package should be like once it is built. */
struct tb_expectation {
    char *package;       /* NULL for a tree that does not say its name */
    char *tree;          /* NULL if the installer fetches it */
    char *modules;       /* to import, separated by spaces; NULL for those that it installs */
    char *switch_advice; /* how to insist on CUDA, or NULL */
    struct tb_gpu_goal goal;
    struct tb_versions archs; /* of the list that it reads, or none */
    bool left_out;            /* the build is known to leave it out */
    bool cuda;                /* it should hold code for an NVIDIA GPU */
    bool demands_cuda;        /* the user has asked for that */
    bool demands_library;     /* and it is known to be more than Python */
    bool torch;               /* which must be imported first */
    bool must_import;         /* since tbuild had this release picked */
    bool was_installed;       /* before the command, which builds nothing of it */
    bool guessed;             /* it may be no extension at all */
};

/* How the gate may change compiler commands in an installer's temporary tree. Zeroed, it changes nothing. */
struct tb_shaping {
    struct tb_strv places;   /* the directories that hold temporary trees, besides the installer's TMPDIR */
    struct tb_strv ccache;   /* its variables and then its path; or empty, to cache nothing */
    struct tb_strv edits;    /* each from tb_edit_for */
    struct tb_versions gpus; /* the architectures that are wanted; none for all */
    tb_version tegra;        /* the one of them that may stand in for an older of its generation, or 0 */
    tb_version cuda;
    bool toolkit_has_gpus; /* so that they can stand for -arch=all */
    bool raises_standard;  /* of a file that fails for the C++ that torch's headers demand */
};

/* Inline, since the gate's library has none of the planner. */
static inline void tb_shaping_done(struct tb_shaping *shaping)
{
    tb_strv_done(&shaping->places);
    tb_strv_done(&shaping->edits);
    tb_strv_done(&shaping->ccache);
    *shaping = (struct tb_shaping){0};
}

struct tb_plan {
    char *package;            /* as in the facts, or NULL */
    struct tb_strv facts;     /* NAME=value: what that package's description says, given its source or version */
    uint64_t nvcc_thread_kib; /* what nvcc needs for one architecture of a heavy file; 0 if unknown */
    struct tb_expectation *expectations;
    size_t expectation_count;
    struct tb_gpu_goal other_goal; /* for whatever else the command builds and installs */
    /* The lists of architectures in force, and what else decides whether code that was built earlier will do. Empty
     * without a list, and under --no-env. */
    struct tb_strv list_key;
#define TB_KEY_FIXED "fixed" /* the whole key of a build that has no list, and flags from --fix */
    struct tb_change *changes;
    struct tb_finding *findings;
    struct tb_command_change *command_changes;
    size_t change_count, finding_count, command_change_count;
    struct tb_shaping shaping;  /* those changes, for the gate. Its places are not the plan's to know */
    bool takes_edits;           /* so --fix may add to them */
    struct tb_strv vars;        /* the command's, with the changes made */
    char *stale_cache;          /* why the cache must be moved aside, or NULL */
    struct tb_strv asked;       /* with that, the lines for TB_CACHE_ASKED_FILE */
    struct tb_strv constraints; /* for the installer, which keep the installed torch */
    struct tb_strv replacement; /* what to run, where the tree no longer takes the command */
};

struct tb_plan_request {
    const struct tb_packages *packages; /* whose signatures the facts were read with */
    bool no_env, gated, fix;
    uint64_t memory_kib; /* the build's limit, or 0 */
    /* What remedies have set so far, or NULL. The facts must have been read with those variables as overrides. */
    const struct tb_action *fixes;
};

void tb_plan_make(struct tb_plan *plan, const struct tb_facts *facts, const struct tb_plan_request *request);
void tb_plan_add_change(struct tb_plan *plan, const char *name, const char *value, const char *reason);
/* Whether the gate may change commands at all: the installer fetches source, and builds it in a temporary tree. */
bool tb_plan_may_shape(const struct tb_facts *facts, const struct tb_plan_request *request);
void tb_plan_add_command_change(struct tb_plan *plan, const char *text, const char *reason);
void tb_plan_add_finding(struct tb_plan *plan, enum tb_level level, const char *kind, const char *text,
                         const char *remedy);
enum tb_runs tb_torch_runs_here(const struct tb_facts *facts); /* the installed one, as far as its files show */
struct tb_label tb_plan_list_name(const struct tb_plan *plan); /* its list_key, as a part of a file's name */
bool tb_plan_refuses(const struct tb_plan *plan);
void tb_plan_done(struct tb_plan *plan);

/* The check of a result */

enum tb_check { TB_CHECK_OK, TB_NOT_CHECKED, TB_CHECK_FAILED }; /* the later, the worse */

struct tb_verdict {
    enum tb_check check;
    bool is_broken; /* for certain, so that the run fails */
};

struct tb_evidence {
    const struct tb_package_import *imported;
    const char *error; /* the last that Python printed */
    const struct tb_gpu_code *code;
    bool compiled_for_gpu;           /* the gate saw that of this package or another */
    const struct tb_codes *compiled; /* what the gate saw of this package, or NULL if that cannot be told */
    bool compiled_all;               /* it has no code from another command or an earlier build */
};

struct tb_package_check {
    struct tb_verdict import, gpu_code;
    struct tb_codes codes;
    char *text; /* the caller's */
};

struct tb_package_check tb_judge_package(const struct tb_expectation *expected, const struct tb_evidence *found);
/* Judges one code or more, and adds words such as "code for architecture 8.7, which the GPU here runs". */
struct tb_verdict tb_judge_codes(const struct tb_gpu_goal *goal, const struct tb_codes *codes, bool complete,
                                 struct tb_buf *text);
/* Whether code from an earlier build will do: it is for the user's list, or else runs on all of tbuild's. */
bool tb_is_built_for(const struct tb_expectation *expected, const struct tb_codes *codes);
struct tb_codes tb_codes_of(const struct tb_gpu_code *code);
struct tb_strv tb_codes_names(const struct tb_codes *codes); /* in order, as 8.7, 9.0a and 9.0a+PTX */

/* Wheels */

enum { TB_WHEEL_TAGS = 3 };

struct tb_wheel_fit {
    bool supported;
    struct tb_wheel_tag {
        const char *part; /* python, abi or platform */
        char *value, *text;
        bool accepted;
    } tags[TB_WHEEL_TAGS];
    struct tb_strv advice;
};

char *tb_wheel_package(const char *path); /* its name, as PyPI normalises it */
/* Judges a wheel by its name, as pip does. Returns false when it is not a wheel's name. */
bool tb_wheel_judge(const char *file_name, const struct tb_wheel_target *target, struct tb_wheel_fit *ret);
void tb_wheel_fit_done(struct tb_wheel_fit *fit);

#endif
