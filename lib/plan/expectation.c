/* What a package should be like once it is built: which GPUs it is for, and whether CUDA was asked for. */
#include "planner.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const char *const nvcc_variables[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"};

static bool may_run_here(const struct tb_gpu_goal *goal, const struct tb_codes *codes)
{
    for (size_t i = 0; i < goal->here.count; i++)
        if (tb_codes_run_on(codes, goal->here.items[i], goal->cuda) != TB_RUNS_NO)
            return true;
    return false;
}

/* A package may take its list from a variable or an option that no description knows. */
static bool may_hold_list(const char *name, const char *source)
{
    if (strstr(name, "CUDA") && strstr(name, "ARCH"))
        return true;
    if (source)
        return strstr(source, name) && (strstr(name, "ARCH") || strstr(name, "CAPABILIT"));
    return strstr(name, "_ARCH") || strstr(name, "CAPABILIT");
}

static bool names_other_gpus(struct planner *planner, const struct tb_gpu_goal *goal, const struct tb_strv *settings,
                             const char *source)
{
    for (size_t i = 0; i < settings->count; i++) {
        const char *value = strchr(settings->items[i], '=');
        struct tb_codes codes = {0};

        if (value && may_hold_list(name_of(planner, settings->items[i]), source) && tb_codes_parse(value + 1, &codes) &&
            codes.count > 0 && !may_run_here(goal, &codes))
            return true;
    }
    return false;
}

static const char *users_list(const struct planner *planner, const struct package *package)
{
    return given_archs(planner, package) ?: given_value(planner, TB_ARCH_LIST);
}

/* An install is for the GPUs here, unless the user lists only others. A wheel is only if tbuild has set its list. A
 * script may do anything with its variables. */
static struct tb_gpu_goal find_goal(struct planner *planner, const struct package *package)
{
    const struct tb_command *command = &planner->facts->command;
    const char *list = users_list(planner, package);
    struct tb_gpu_goal goal = {.here = planner->facts->gpus,
                               .cuda = planner->facts->toolkit.version ?: planner->facts->python.torch_cuda,
                               .is_installed = (command->installs || command->syncs) && !command->installs_elsewhere};
    bool was_set = (package->origin == LIST_FOR_GPUS || package->origin == LIST_EARLIER) && !planner->request->no_env;
    struct tb_codes listed = {0};

    if (command->entry == TB_ENTRY_SCRIPT || command->entry == TB_ENTRY_UNKNOWN || package->cuda == CUDA_DECLINED ||
        !tb_codes_parse(list, &listed))
        return goal;
    tb_archs_parse(list, &goal.listed);
    goal.is_for_here = goal.here.count > 0 && (goal.is_installed || was_set) &&
                       (!list || may_run_here(&goal, &listed)) &&
                       !names_other_gpus(planner, &goal, &command->vars, package->requirement->source) &&
                       !names_other_gpus(planner, &goal, &command->defines, NULL);
    return goal;
}

static bool has_key(const struct package *package, enum tb_key key)
{
    for (size_t i = 0; i < package->description->line_count; i++)
        if (package->description->lines[i].key == key)
            return true;
    return false;
}

/* A switch is an option, NAME=value, or NAME=-DOPTION=value for an option that the variable hands to CMake. */
static bool is_switched_on(struct planner *planner, const char *word)
{
    const struct tb_command *command = &planner->facts->command;
    const char *option = strstr(word, "-D"), *value = strchr(word, '=');

    if (option)
        return strcasestr(command->text ?: "", option) ||
               strcasestr(planned_value(planner, name_of(planner, word)) ?: "", option) ||
               tb_setting_parse(tb_env_get(&command->defines, name_of(planner, option))) == TB_ON;
    if (tb_is_assignment(word))
        return tb_equal(planned_value(planner, name_of(planner, word)), value + 1);
    return strstr(command->text ?: "", word);
}

/* Whether the command has all the switches of an `enable` line. That no such line holds does not show it. */
static bool enables_cuda(struct planner *planner, const struct tb_package *description)
{
    for (size_t i = 0; i < description->line_count; i++) {
        TB_CLEANUP(tb_strv_done) struct tb_strv words = {0};
        size_t on = 0;

        tb_strv_split(&words, description->lines[i].key == TB_KEY_ENABLE ? description->lines[i].value : "", " ");
        while (on < words.count && is_switched_on(planner, words.items[on]))
            on++;
        if (on > 0 && on == words.count)
            return true;
    }
    return false;
}

/* Many a container has a list in its environment, whatever is built in it. So a list asks for CUDA only where it could
 * be had, and of a package that has kernels and builds them by default. */
static void find_demand(struct planner *planner, const struct package *package, struct tb_expectation *expected)
{
    const struct tb_requirement *requirement = package->requirement;
    const char *source = requirement->source ? requirement->source : "";
    bool names_kernels = strstr(source, ".cu\"") || strstr(source, ".cu'");
    bool is_described = package->description != tb_packages_find(planner->request->packages, NULL);
    bool is_optional = has_key(package, TB_KEY_ENABLE);
    bool is_enabled = package->cuda == CUDA_BUILT && enables_cuda(planner, package->description);
    bool is_listed = users_list(planner, package) && has_toolkit(planner->facts) &&
                     !planner->facts->python.torch_lacks_cuda && !is_optional;
    bool is_forced = !is_optional && tb_equal(planned_value(planner, "FORCE_CUDA"), "1");

    if (!expected->cuda || package_uses(package, "jit") || planner->facts->command.entry == TB_ENTRY_SCRIPT)
        return;
    expected->demands_cuda =
        is_enabled || ((is_listed || is_forced) && (names_kernels || (is_described && has_key(package, TB_KEY_FORCE))));
    expected->demands_library =
        expected->demands_cuda && (is_enabled || names_kernels) && !planner->facts->command.editable;
}

/* Packages spell one list in several ways. */
void add_to_key(struct planner *planner, const char *part)
{
    struct tb_strv *key = &planner->plan->list_key;
    struct tb_buf plain = {0};

    for (; *part; part++)
        if (*part != '.')
            tb_buf_add(&plain, strchr(", \n", *part) ? ";" : part, 1);
    if (!tb_strv_has(key, tb_buf_text(&plain)))
        tb_strv_add(key, tb_buf_text(&plain));
    tb_buf_done(&plain);
}

void note_list(struct planner *planner, const struct package *package)
{
    const struct tb_facts *facts = planner->facts;
    const char *list = planner->rocm                  ? given_value(planner, "PYTORCH_ROCM_ARCH") ?: facts->rocm.archs
                       : package->origin != LIST_NONE ? package->list
                                                      : NULL;

    if (!list || planner->request->no_env)
        return;
    add_to_key(planner, list);
    if (!planner->rocm && package->cuda != CUDA_BUILT)
        add_to_key(planner, "without-cuda");
    if (package_uses(package, "torch") && !facts->command.brings_torch)
        add_to_key(planner, WORDS(planner, "torch-%u-%u", facts->python.torch, facts->python.torch_cuda));
}

/* Neither ninja nor an installer sees the options in nvcc's variables. The number of threads changes no code. */
void complete_key(struct planner *planner)
{
    struct tb_strv *key = &planner->plan->list_key;
    TB_CLEANUP(tb_strv_done) struct tb_strv words = {0};

    for (size_t i = 0; i < TB_COUNT(nvcc_variables) && key->count > 0; i++)
        tb_strv_split(&words, given_value(planner, nvcc_variables[i]) ?: "", " \t");
    for (size_t i = 0; i < words.count; i++) {
        if (tb_is_one_of(words.items[i], "--threads -t"))
            i++;
        else if (!tb_after(words.items[i], "--threads="))
            tb_strv_add(key, words.items[i]);
    }
    if (key->count == 0 && planner->plan->shaping.edits.count > 0)
        tb_strv_add(key, TB_KEY_FIXED);
}

struct tb_label tb_plan_list_name(const struct tb_plan *plan)
{
    struct tb_label name;
    uint64_t hash = 0;

    for (size_t i = 0; i < plan->list_key.count; i++)
        hash += tb_hash(plan->list_key.items[i]); /* in any order */
    snprintf(name.text, sizeof name.text, "%.18s-%012llx", plan->list_key.count > 0 ? plan->list_key.items[0] : "",
             (unsigned long long)hash >> 16);
    for (char *letter = name.text; *letter; letter++)
        *letter = isalnum((unsigned char)*letter) ? *letter : '-';
    return name;
}

void add_expectation(struct planner *planner, const struct package *package)
{
    struct tb_plan *plan = planner->plan;
    const struct tb_requirement *requirement = package->requirement;
    bool is_optional = package->cuda == CUDA_LEFT_OUT && package_uses(package, "jit");

    if (package->installed && (!planner->facts->command.installs || requirement->conditional))
        return;

    struct tb_expectation expected = {
        .package = tb_strdup_or_null(requirement->name),
        .modules = tb_strdup_or_null(
            package->cuda == CUDA_BUILT || planner->rocm ? package_value(package, TB_KEY_MODULE) : NULL),
        .switch_advice = tb_strdup_or_null(package->switch_advice),
        .goal = find_goal(planner, package),
        .cuda = (package->cuda == CUDA_BUILT || package->cuda == CUDA_LEFT_OUT) && package_uses(package, "cuda") &&
                !is_optional && package->archs.count + planner->facts->gpus.count > 0,
        .left_out = package->cuda == CUDA_LEFT_OUT,
        .tree = tb_strdup_or_null(requirement->tree),
        .torch = package_uses(package, "torch") || package_uses(package, "own-torch"),
        .was_installed = package->installed,
        .guessed = requirement->guessed,
    };
    if (package->origin != LIST_NONE && package->cuda == CUDA_BUILT)
        expected.archs = package->archs;
    if (!package->installed || planner->package_count == 1)
        find_demand(planner, package, &expected);
    if (builds_pytorch(planner)) {
        free(expected.package);
        expected.package = tb_strdup("torch");
        expected.cuda = expected.demands_cuda = !planner->rocm && given_setting(planner, "USE_CUDA") == TB_ON;
    }
    plan->expectations = tb_resize(plan->expectations, plan->expectation_count + 1, sizeof *plan->expectations);
    plan->expectations[plan->expectation_count++] = expected;
}

void set_other_goal(struct planner *planner)
{
    static const struct tb_requirement requirement = {.guessed = true};
    struct package unknown;

    package_init(&unknown, planner, &requirement);
    planner->plan->other_goal = find_goal(planner, &unknown);
    planner->plan->other_goal.listed.count = 0; /* that list is torch's, which the package may never read */
    package_done(&unknown);
}
