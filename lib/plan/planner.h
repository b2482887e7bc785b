/* planner.h: what the parts of the plan share. */
#ifndef TBUILD_PLAN_PLANNER_H
#define TBUILD_PLAN_PLANNER_H

#include "tbuild/plan.h"

#define ARCH_LIST "TORCH_CUDA_ARCH_LIST"

enum cuda_use {
    CUDA_BUILT,
    CUDA_LEFT_OUT,  /* for want of a switch, though there is a GPU or a list of them */
    CUDA_NOT_ASKED, /* for want of a switch, and nothing says that it is wanted */
    CUDA_DECLINED,  /* by the user, or for ROCm */
};

/* One package of the command. */
struct part {
    const struct tb_requirement *requirement;
    const struct tb_package *package;
    const char *name;
    struct tb_strv values; /* for the package's conditions */
    bool idle;             /* it is installed already, so it has no findings */
    enum cuda_use cuda;
    const char *switch_advice;
    struct tb_versions archs; /* that it will be built for, as far as is known */
};

struct planner {
    const struct tb_facts *facts;
    const struct tb_plan_request *request;
    struct tb_plan *plan;
    struct tb_strv scratch;
    struct tb_versions archs; /* that CUDA code will be built for, as far as is known */
    bool rocm, said_wheel;
    struct part *parts;
    size_t part_count;
    bool compiles;   /* PyTorch, or a part that is not idle */
    bool understood; /* the same, and not just guessed to be an extension */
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
const char *install_command(struct planner *planner); /* for the build's Python, which must be known */

/* part.c */

void part_init(struct part *part, struct planner *planner, const struct tb_requirement *requirement);
void part_done(struct part *part);
const char *part_value(const struct part *part, enum tb_key key);
bool part_uses(const struct part *part, const char *word);
bool part_is_satisfied(const struct planner *planner, const struct part *part); /* by what is installed */
/* A refusal is only a warning unless the package's source is at hand. */
void part_finding(struct planner *planner, const struct part *part, enum tb_level level, const char *kind,
                  const char *text, const char *remedy);
void part_offer(struct planner *planner, const struct part *part, const char *name, const char *value,
                const char *reason);
bool script_sets(struct planner *planner, const char *name);
const char *with_words(struct planner *planner, const char *name, const char *words); /* after the planned value */

/* gpu_code.c. Where `allowed` is empty, any architecture is. */

enum spelling { SPELLING_TORCH, SPELLING_DOTTED, SPELLING_UNDOTTED };

bool toolkit_lacks(const struct planner *planner, tb_version arch);
const char *describe_unknown(struct planner *planner, tb_version arch);
tb_version arch_of_gpu(const struct planner *planner, tb_version gpu);
/* The GPU's own architecture, else the newest whose PTX it can run, else 0. */
tb_version nearest_arch(const struct planner *planner, tb_version gpu, const struct tb_versions *allowed);
const char *list_for_gpus(struct planner *planner, const struct tb_versions *allowed); /* in torch's spelling, or "" */
void add_to_list(struct tb_buf *list, tb_version arch, bool ptx);
/* Takes any spelling. False if the list also holds names, such as "Pascal". */
bool parse_arch_list(const char *list, struct tb_versions *archs);
const char *spell_archs(struct planner *planner, const struct tb_versions *archs, enum spelling spelling);
const char *misspelled_arch(struct planner *planner, const char *list, enum spelling spelling); /* a word, or NULL */

/* arch_setting.c */

/* "CMAKE_ARGS -DNAME" is an option inside a variable. */
struct arch_setting {
    const char *variable, *define; /* both NULL where the package has none */
    enum spelling spelling;
    struct tb_versions targets; /* all that it can be built for; empty for any */
    bool exact;                 /* a target does not serve the later GPUs of its generation */
};

struct arch_setting read_arch_setting(struct planner *planner, const struct part *part);
const char *setting_name(const struct arch_setting *setting);
const char *given_list(const struct planner *planner, const struct arch_setting *setting); /* the user's, or NULL */
const char *given_archs(struct planner *planner, const struct part *part);
tb_version serving_arch(const struct tb_versions *archs, tb_version gpu, bool exact);
tb_version target_for(const struct planner *planner, const struct arch_setting *setting, tb_version gpu);
struct tb_versions targets_for(const struct planner *planner, const struct arch_setting *setting,
                               const struct tb_versions *gpus); /* those that the toolkit has */
tb_version first_not_in(const struct tb_versions *archs, const struct tb_versions *known); /* 0 if none is known */

/* target_gpu.c */

const char *no_gpu_kind(const struct planner *planner);
const char *describe_no_gpu(struct planner *planner);
tb_version example_gpu(const struct planner *planner);
/* `define` is the option inside the variable, or NULL. */
const char *advise_naming_gpu(struct planner *planner, const char *variable, const char *define, const char *value);
void note_wheel_for_this_gpu(struct planner *planner, const char *setting, const char *list, const char *example);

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
void check_nccl_download(struct planner *planner);

bool is_users_switch(const char *name); /* not one that PyTorch's scripts set themselves */
const char *wanted_build_type(struct planner *planner);
enum tb_setting wants_ninja(struct planner *planner);
void judge_cache(struct planner *planner);
void carry_options(struct planner *planner);

bool is_small_jetson(const struct tb_board *board);
void plan_jetson(struct planner *planner);

enum {
    HEAVY_JOB_KIB = 2 << 20, /* PyTorch's heavy files take 1.3 to 2 GiB each, and come in runs */
    MOST_JOBS = 1024,
};

/* What one package's jobs are like. */
struct job_needs {
    uint64_t job_kib;
    unsigned cores_per_job;
    unsigned builders; /* that run side by side, each with the whole count */
};

struct job_count {
    unsigned jobs;
    const char *reason;
};

uint64_t room_kib(const struct planner *planner);
struct job_count count_jobs(struct planner *planner, struct job_needs needs);
bool may_set_count(struct planner *planner);
unsigned distcc_slots(const char *hosts); /* the jobs that a DISTCC_HOSTS list runs at once */
void plan_jobs(struct planner *planner);

void check_tree(struct planner *planner);
void check_python(struct planner *planner);
void check_machine(struct planner *planner);

bool chooses_rocm(struct planner *planner);
void plan_pytorch_rocm(struct planner *planner);
void plan_package_rocm(struct planner *planner, const struct part *part);

void make_parts(struct planner *planner);
void choose_cuda(struct planner *planner, struct part *part);
void check_cuda(struct planner *planner, const struct part *part);
void check_given_archs(struct planner *planner, struct part *part, const struct arch_setting *setting,
                       const char *list);
void plan_package_archs(struct planner *planner, struct part *part);
void plan_package_jobs(struct planner *planner);
void apply_description(struct planner *planner, const struct part *part);
void add_expectation(struct planner *planner, const struct part *part);
void check_installer(struct planner *planner, const struct part *part);
void check_installation(struct planner *planner);

#endif
