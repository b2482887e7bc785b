/* planner.h: what the steps of the plan share. */
#ifndef TBUILD_PLAN_PLANNER_H
#define TBUILD_PLAN_PLANNER_H

#include "tbuild/plan.h"

enum cuda_use {
    CUDA_BUILT,
    CUDA_LEFT_OUT,  /* for want of a switch, though there is a GPU or a list of them */
    CUDA_NOT_ASKED, /* for want of a switch, and nothing says that it is wanted */
    CUDA_DECLINED,  /* by the user, or for ROCm */
};

enum list_origin { LIST_NONE, LIST_GIVEN, LIST_TRANSLATED, LIST_EARLIER, LIST_FOR_GPUS };

/* One package of the command, or a tree of PyTorch. */
struct package {
    const struct tb_requirement *requirement;
    const struct tb_package *description;
    const char *name;
    struct tb_strv values; /* for the description's conditions */
    bool installed;        /* already, so it has no findings */
    bool is_narrowed;      /* by the gate, to the GPUs that are wanted */
    enum cuda_use cuda;
    const char *switch_advice;
    struct tb_arch_setting setting;
    const char *list; /* of architectures, as that setting spells it */
    enum list_origin origin;
    struct tb_versions archs; /* that it will be built for, as far as is known */
};

struct planner {
    const struct tb_facts *facts;
    const struct tb_plan_request *request;
    struct tb_plan *plan;
    struct tb_strv scratch;
    bool rocm, said_wheel;
    struct package *packages; /* a tree of PyTorch is the only one */
    size_t package_count;
    bool compiles;   /* a package is not installed yet */
    bool understood; /* the same, and it is not just guessed to be an extension */
};

/* planner.c */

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
const char *with_words(struct planner *planner, const char *name, const char *words); /* after the planned value */
bool script_sets(struct planner *planner, const char *name);
bool builds_pytorch(const struct planner *planner);
bool is_cuda_switched_off(const struct planner *planner);            /* by an option or a line such as -DUSE_CUDA=OFF */
const struct tb_python *build_python(const struct planner *planner); /* the command's, else its script's */

void force_value(struct planner *planner, const char *name, const char *value, const char *reason);
/* A change that --no-env forbids. Returns whether it was made. */
bool adjust_value(struct planner *planner, const char *name, const char *value, const char *reason);
/* The same, for a variable that has no value yet. */
bool offer_value(struct planner *planner, const char *name, const char *value, const char *reason);

void add_hint(struct planner *planner, const char *kind, const char *text, const char *remedy);
void add_warning(struct planner *planner, const char *kind, const char *text, const char *remedy);
/* Only a warning where the command is a script, which may put the matter right itself. */
void add_refusal(struct planner *planner, const char *kind, const char *text, const char *remedy);
void refuse_pytorch(struct planner *planner, const char *kind, const char *text, const char *remedy); /* or warn */
const char *install_command(struct planner *planner); /* for the build's Python, which must be known */

/* package.c */

void package_init(struct package *package, struct planner *planner, const struct tb_requirement *requirement);
void package_done(struct package *package);
const char *package_value(const struct package *package, enum tb_key key);
bool package_uses(const struct package *package, const char *word);
bool package_lacks_torch_code(const struct package *package); /* its tree was read, and names nothing of torch's */
struct tb_arch_setting package_arch_setting(const struct package *package);
const char *given_archs(const struct planner *planner, const struct package *package); /* the user's list, or NULL */
bool builds_cuda(const struct planner *planner); /* a package does, or a project of CMake's */
/* A refusal is only a warning unless the package's source is at hand. */
void package_finding(struct planner *planner, const struct package *package, enum tb_level level, const char *kind,
                     const char *text, const char *remedy);
bool is_left_to_script(struct planner *planner, const char *name);
void package_offer(struct planner *planner, const struct package *package, const char *name, const char *value,
                   const char *reason);
void apply_description(struct planner *planner, struct package *package); /* its findings, and what it sets */

/* switches.c */

enum tb_setting given_setting(struct planner *planner, const char *name);
enum tb_setting cached_setting(const struct planner *planner, const char *name);
enum tb_setting setting_in_force(struct planner *planner, const char *name); /* the user's, else the cache's */
void offer_cmake_flag(struct planner *planner, const char *flag, const char *reason);
bool is_small_jetson(const struct tb_board *board);

/* toolkit.c and arch_checks.c. An architecture of 0 is none, and an empty set of those allowed or known is all. */

bool has_toolkit(const struct tb_facts *facts);
bool toolkit_lacks(const struct planner *planner, tb_version arch);
tb_version first_unknown(const struct planner *planner, const struct tb_versions *archs); /* to the toolkit */
tb_version first_not_in(const struct tb_versions *archs, const struct tb_versions *known);
const char *describe_unknown(struct planner *planner, tb_version arch);
/* The GPU's own architecture, else the newest whose PTX it can run. */
tb_version nearest_arch(const struct planner *planner, tb_version gpu, const struct tb_versions *allowed);
tb_version target_for(const struct planner *planner, const struct tb_arch_setting *setting, tb_version gpu);
struct tb_versions targets_for(const struct planner *planner, const struct tb_arch_setting *setting,
                               const struct tb_versions *gpus); /* those that the toolkit has */
void add_to_list(struct tb_buf *list, tb_version arch, bool ptx);
const char *spell_archs(struct planner *planner, const struct tb_versions *archs, enum tb_spelling spelling);
const char *list_for_here(struct planner *planner, const struct package *package); /* or "" */
bool filters_list(const struct package *package); /* it leaves out the targets that the toolkit lacks */
const char *setting_name(const struct tb_arch_setting *setting);

/* The first word of a list that nvcc will reject. Zeroed if there is none. */
struct arch_fault {
    const char *word, *why;
};

struct arch_fault find_arch_fault(struct planner *planner, const char *list, bool is_flags);

/* stated.c */

bool builds_with_installed(const struct planner *planner, const struct package *package); /* Python's own packages */
bool includes_torch(const struct planner *planner); /* the headers that the facts have read */

/* compiler.c */

tb_version host_gcc(struct planner *planner); /* the one that nvcc will run, or 0 where that is in doubt */

/* torch.c */

const char *advise_other_torch(struct planner *planner); /* one that can use the GPU here */

/* What the CMake cache was made with. Each `bad_..._in_cache` says why that is known to fail here, or returns NULL. */

const char *earlier_list(struct planner *planner); /* of architectures, or "" */
const char *bad_compiler_in_cache(struct planner *planner);
const char *bad_nccl_in_cache(struct planner *planner);

/* The steps, which plan.c puts in order. */

bool chooses_rocm(struct planner *planner);
void choose_backend(struct planner *planner, struct package *package);
void choose_archs(struct planner *planner, struct package *package);
void judge_cache(struct planner *planner);
void plan_switches(struct planner *planner);
void plan_toolkit(struct planner *planner);
void plan_archs(struct planner *planner, const struct package *package);
void check_archs(struct planner *planner, const struct package *package);
void check_cuda(struct planner *planner, const struct package *package);
void note_list(struct planner *planner, const struct package *package); /* in the plan's list_key */
void add_to_key(struct planner *planner, const char *part);
void complete_key(struct planner *planner);
void plan_shaping(struct planner *planner);
void add_expectation(struct planner *planner, const struct package *package);
void set_other_goal(struct planner *planner);
void check_installer(struct planner *planner, const struct package *package);
void plan_compiler(struct planner *planner);
void carry_options(struct planner *planner);
void plan_spellings(struct planner *planner);
unsigned distcc_slots(const char *hosts); /* the jobs that a DISTCC_HOSTS list runs at once */
void plan_jobs(struct planner *planner);
void check_installation(struct planner *planner);
void check_arch_lists(struct planner *planner);
void check_stated(struct planner *planner);
void check_cmake(struct planner *planner);
void check_tree(struct planner *planner);
void check_python(struct planner *planner);
void check_version_table(struct planner *planner);
void plan_torch(struct planner *planner);
void check_machine(struct planner *planner);

#endif
