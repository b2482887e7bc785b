/* The check of a result: does a new torch compute? Does a package import, and hold code for the GPU? */
#include "tbuild/build.h"
#include "tbuild/report.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { OUTPUT_SHOWN = 4096 };

#define ADVISE(check, ...) tb_remedies_advise(&(check)->remedies, TB_PROPOSER_INSTALL_CHECK, __VA_ARGS__)

/* The first that is found is the cause. */
static void fail(struct tb_run_result *result, const char *kind, const char *text)
{
    if (result->outcome == TB_FAILED)
        return;
    result->outcome = TB_FAILED;
    result->exit_status = EXIT_FAILURE;
    result->diagnosis.failed = true;
    result->diagnosis.progress.percent = -1;
    tb_error_done(&result->diagnosis.cause);
    result->diagnosis.cause = (struct tb_error){.text = tb_strdup(text), .kind = tb_strdup(kind), .count = 1};
}

static const char *last_line(char *output)
{
    const char *trimmed = tb_trim(output), *newline = strrchr(trimmed, '\n');

    return newline ? newline + 1 : *trimmed ? trimmed : "Python printed nothing";
}

static void diagnose(const struct tb_preflight *preflight, const struct tb_rules *rules, const struct tb_buf *output,
                     struct tb_run_result *result)
{
    struct tb_import_check *check = &result->import_check;
    struct tb_diagnose_context context = {TB_BUILD_FAILED, &preflight->plan.vars, &result->facts};
    struct tb_diagnoser *diagnoser = tb_diagnoser_new(rules, NULL, NULL);
    TB_CLEANUP(tb_diagnosis_done) struct tb_diagnosis diagnosis = {0};

    tb_diagnoser_feed(diagnoser, tb_buf_text(output), output->length);
    tb_diagnoser_finish(diagnoser, &context, &diagnosis);
    tb_diagnoser_free(diagnoser);
    /* Two packages may fail in the same way. */
    if (diagnosis.cause.text && !tb_equal(check->kind, diagnosis.cause.kind)) {
        free(check->kind);
        check->kind = tb_strdup(diagnosis.cause.kind);
        tb_remedies_move(&check->remedies, &diagnosis.remedies);
    }
    free(check->output);
    check->output = tb_strdup(tb_buf_text(output) + tb_saturating_sub(output->length, OUTPUT_SHOWN));
}

static char *describe_failure(const struct tb_torch_import *torch, const struct tb_buf *output)
{
    TB_AUTO_FREE char *copy = tb_strdup(tb_buf_text(output));

    if (!torch->version)
        return tb_format("import torch failed: %s", last_line(copy));
    return tb_format("torch %s imports, but fails on the %s: %s", torch->version, torch->cpu ? "GPU" : "CPU",
                     last_line(copy));
}

static bool is_wrong(const char *result)
{
    return result && !tb_equal(result, "ok");
}

static char *describe_results(struct tb_import_check *check, const struct tb_facts *facts)
{
    const char *version = check->torch.version, *cpu = check->torch.cpu, *gpu = check->torch.gpu;

    if (is_wrong(cpu) && facts->board.soc)
        tb_remedies_advise(&check->remedies, TB_PROPOSER_INSTALL_CHECK,
                           "GCC before 8.4 miscompiles PyTorch's NEON code: build with CC=clang-8 CXX=clang++-8");
    if (is_wrong(cpu) || is_wrong(gpu))
        return tb_format("torch %s imports, but %s gives a wrong result on the %s", version, is_wrong(cpu) ? cpu : gpu,
                         is_wrong(cpu) ? "CPU" : "GPU");
    check->ok = true;
    if (!gpu && facts->gpus.count > 0)
        tb_remedies_advise(&check->remedies, TB_PROPOSER_INSTALL_CHECK, "%s",
                           check->torch.cuda ? "It was built with CUDA but cannot use the GPU: check the driver"
                                             : "It was built without CUDA, so it cannot use the GPU");
    return tb_format("torch %s imports, and computes correctly on the %s", version, gpu ? "CPU and the GPU" : "CPU");
}

static void check_torch(const struct tb_preflight *preflight, const struct tb_rules *rules,
                        struct tb_run_result *result)
{
    const struct tb_facts *facts = &preflight->facts;
    const struct tb_command *command = &facts->command;
    const struct tb_expectation *expected = preflight->plan.expectations;
    struct tb_import_check *check = &result->import_check;
    TB_CLEANUP(tb_buf_done) struct tb_buf output = {0};

    check->torch = tb_try_torch(facts->python.path, &preflight->plan.vars, &output);
    check->text = check->torch.finished ? describe_results(check, facts) : describe_failure(&check->torch, &output);
    if (!check->torch.finished)
        diagnose(preflight, rules, &output, result);
    if (is_wrong(check->torch.cpu) || is_wrong(check->torch.gpu))
        fail(result, "wrong-results", check->text);
    else if (!check->torch.finished && check->torch.cpu && expected->goal.is_for_here &&
             strstr(check->text, "no kernel image"))
        fail(result, "no-code-for-gpu", check->text);
    else if (!check->torch.version && fnmatch("*/torch/*: undefined symbol: _Z*", check->text, 0) == 0)
        fail(result, "undefined-symbol", check->text);
    else if (check->torch.cpu && !check->torch.cuda && expected->demands_cuda)
        fail(result, "no-cuda-code", "torch was built without CUDA, though USE_CUDA asks for it");
    check->ok &= result->outcome == TB_OK;
    if (!command->editable && result->outcome == TB_OK)
        tb_remedies_advise(&check->remedies, TB_PROPOSER_INSTALL_CHECK,
                           "Import torch from outside the source folder: inside %s, Python finds the sources and fails",
                           facts->source.path);
}

static void add_check(struct tb_import_check *check, const struct tb_package_check *found)
{
    char *text = tb_format("%s%s%s", check->text ? check->text : "", check->text ? ". " : "", found->text);

    free(check->text);
    check->text = text;
    check->of_packages = true;
    check->imports = TB_MAX(check->imports, found->import.check);
    check->gpu_code = TB_MAX(check->gpu_code, found->gpu_code.check);
    check->ok = check->imports != TB_CHECK_FAILED && check->gpu_code != TB_CHECK_FAILED;
}

/* nvcc takes that variable from CUDA 11.5. */
static char *advise_adding_code(const struct tb_preflight *preflight, const struct tb_gpu_goal *goal)
{
    const struct tb_versions *gpus = goal->is_for_here ? &goal->here : &goal->listed;
    const char *before = tb_env_get_filled(&preflight->plan.vars, "NVCC_APPEND_FLAGS");
    unsigned number = TB_MAJOR(gpus->items[0]) * 10 + TB_MINOR(gpus->items[0]);
    TB_AUTO_FREE char *flags =
        tb_format("%s%s-gencode=arch=compute_%u,code=sm_%u", before ? before : "", before ? " " : "", number, number);
    struct tb_buf text = {0};

    tb_buf_puts(
        &text,
        "Its build has a list of its own. Take a release that supports that GPU, or change the list in its source");
    if (goal->cuda >= TB_V(11, 5) && tb_versions_has(&preflight->facts.toolkit.archs, gpus->items[0])) {
        tb_buf_puts(&text, ", or try adding to it: `export NVCC_APPEND_FLAGS=");
        tb_buf_add_quoted(&text, flags);
        tb_buf_puts(&text, "`");
    }
    return tb_buf_take(&text);
}

static void advise_on_code(const struct tb_preflight *preflight, const struct tb_expectation *expected,
                           const struct tb_package_check *found, struct tb_run_result *result)
{
    struct tb_import_check *check = &result->import_check;
    const struct tb_source *source = &preflight->facts.source;
    bool has_other_code = found->codes.count > 0;
    /* A wheel in tbuild's cache was built for this very list, so building it again would give the same. */
    bool is_for_this_list = (result->stats.compiled_for_gpu && !expected->was_installed) ||
                            (has_other_code && tb_wheel_cache_has(preflight, expected->package));

    if (has_other_code && !found->gpu_code.is_broken)
        return;
    if (!has_other_code && expected->switch_advice)
        ADVISE(check, "To insist on its CUDA code: %s", expected->switch_advice);
    if (expected->tree && source->has_build_folder && !result->stats.compiled_for_gpu) {
        ADVISE(check, "Nothing was compiled for a GPU. Move %s aside, so that no earlier build is taken for this one",
               source->build_path);
    } else if (has_other_code && (is_for_this_list || expected->tree)) {
        TB_AUTO_FREE char *advice = advise_adding_code(preflight, &expected->goal);

        ADVISE(check, "%s", advice);
    }
    const char *given = preflight->facts.command.text;
    bool uses_cache = !strstr(given, "--no-cache"), takes_wheel = !strstr(given, "--no-binary");
    if (!expected->tree && !is_for_this_list && (uses_cache || takes_wheel))
        ADVISE(check, "To build it again, uninstall %s and add%s%s%s", expected->package,
               uses_cache ? " --no-cache-dir" : "", takes_wheel ? " --no-binary " : "",
               takes_wheel ? expected->package : "");
    else if (!expected->tree && expected->goal.is_installed)
        ADVISE(check, "Uninstall %s first, or the installer will take it as it is", expected->package);
}

static struct tb_evidence gate_evidence(const struct tb_preflight *preflight, const struct tb_expectation *expected,
                                        const struct tb_stats *stats)
{
    size_t built = preflight->unplanned.count;

    if (expected->was_installed)
        return (struct tb_evidence){0};
    for (size_t i = 0; i < preflight->plan.expectation_count; i++)
        built += !preflight->plan.expectations[i].was_installed;
    return (struct tb_evidence){.compiled_for_gpu = stats->compiled_for_gpu,
                                .compiled = built <= 1 ? &stats->compiled : NULL,
                                .compiled_all = !stats->compiled_unnamed && !preflight->facts.source.has_build_folder};
}

/* Checks the wheel, or for NULL what is installed. Returns whether that is known to hold code for a GPU. */
static bool check_package(const struct tb_preflight *preflight, const struct tb_expectation *expected,
                          struct tb_artifact *wheel, const struct tb_rules *rules, struct tb_run_result *result)
{
    const struct tb_facts *facts = &preflight->facts;
    struct tb_package_query query = {facts->python.path,
                                     expected->package,
                                     wheel ? wheel->path : NULL,
                                     expected->modules,
                                     expected->torch ? TB_IMPORT_AFTER_TORCH : TB_IMPORT_ALONE,
                                     &preflight->plan.vars};
    TB_CLEANUP(tb_buf_done) struct tb_buf output = {0};
    TB_CLEANUP(tb_package_import_done) struct tb_package_import imported = tb_try_package(&query, &output);
    TB_CLEANUP(tb_gpu_code_done)
    struct tb_gpu_code code = tb_read_gpu_code(&imported.libraries, facts->toolkit.home, imported.tools, query.vars);
    TB_AUTO_FREE char *copy = tb_strdup(tb_buf_text(&output));
    struct tb_evidence evidence = gate_evidence(preflight, expected, &result->stats);

    evidence.imported = &imported;
    evidence.error = last_line(copy);
    evidence.code = &code;

    /* Of what may be no extension, a fault is told only if it is certain. */
    bool ran_nvcc = evidence.compiled_for_gpu && evidence.compiled;
    bool is_doubtful = expected->guessed && !ran_nvcc && !imported.has_device_code;
    struct tb_expectation judged = *expected;
    judged.cuda &= !is_doubtful;

    struct tb_package_check found = tb_judge_package(&judged, &evidence);
    if (is_doubtful && !found.import.is_broken && found.import.check != TB_CHECK_OK) {
        free(found.text);
        return false;
    }
    add_check(&result->import_check, &found);
    if (wheel)
        wheel->gpu_archs = tb_codes_names(&found.codes);
    if (found.gpu_code.check == TB_CHECK_FAILED)
        advise_on_code(preflight, expected, &found, result);
    if (found.import.check == TB_CHECK_FAILED)
        diagnose(preflight, rules, &output, result);
    if (found.import.is_broken)
        fail(result, "undefined-symbol", found.text);
    if (expected->must_import && found.import.check == TB_CHECK_FAILED)
        fail(result, "torch-kept", found.text);
    if (found.gpu_code.is_broken)
        fail(result, found.codes.count > 0 ? "no-code-for-gpu" : "no-cuda-code", found.text);
    free(found.text);
    return imported.has_device_code || found.codes.count > 0;
}

/* tbuild has planned nothing for the package, but can still see that what was compiled will not work. */
static void check_unplanned(const struct tb_preflight *preflight, const char *entry, const struct tb_rules *rules,
                            struct tb_run_result *result)
{
    const struct tb_facts *facts = &preflight->facts;
    TB_AUTO_FREE char *name = tb_name_of(entry);
    TB_CLEANUP(tb_distribution_done) struct tb_distribution found = tb_distribution_read(strchr(entry, '=') + 1, name);
    struct tb_expectation expected = {
        .package = name,
        .tree = found.from_directory ? preflight->tree : NULL,
        .goal = preflight->plan.other_goal,
        .torch = facts->python.has_torch && (found.needs_torch || facts->source.project == TB_PROJECT_EXTENSION),
        .guessed = true,
    };

    check_package(preflight, &expected, NULL, rules, result);
}

/* pip also leaves the wheels of dependencies, which are not this build's. A name that was read from a URL, or not at
 * all, gives way to that of the only wheel. */
static bool check_wheels(const struct tb_preflight *preflight, const struct tb_expectation *expected,
                         const struct tb_rules *rules, struct tb_run_result *result)
{
    bool is_only = result->artifacts.count == 1 && preflight->plan.expectation_count == 1, has_code = false;

    for (size_t i = 0; i < result->artifacts.count; i++) {
        struct tb_artifact *wheel = &result->artifacts.items[i];
        struct tb_expectation of_wheel = *expected;
        TB_AUTO_FREE char *name = tb_wheel_package(wheel->path);

        of_wheel.package = name;
        if (is_only || tb_equal(name, expected->package))
            has_code |= check_package(preflight, &of_wheel, wheel, rules, result);
    }
    return has_code;
}

/* In a tree that was built before, nvcc's objects may just be up to date. */
static void check_nvcc_ran(const struct tb_preflight *preflight, const struct tb_expectation *expected,
                           struct tb_run_result *result)
{
    const struct tb_facts *facts = &preflight->facts;

    if (!expected->cuda || !expected->package || expected->guessed || expected->was_installed ||
        result->stats.jobs == 0 || result->stats.compiled_for_gpu ||
        (facts->source.has_build_folder && !expected->left_out) || facts->command.entry == TB_ENTRY_UNKNOWN)
        return;

    char *text =
        tb_format("files were compiled, but nvcc never ran, so %s probably has no CUDA code", expected->package);
    tb_plan_add_finding(&result->plan, TB_WARNING, "no-nvcc", text, expected->switch_advice);
    tb_strv_take(&result->notes, text);
}

bool tb_compiled_anything(const struct tb_stats *stats)
{
    return stats->jobs > 0 || stats->compiled_for_gpu;
}

/* uv builds a project again only when the files that describe it have changed. */
static void check_sync_compiled(const struct tb_preflight *preflight, const struct tb_expectation *expected,
                                struct tb_run_result *result)
{
    if (preflight->facts.command.installer == TB_BY_UV && tb_strv_has(&preflight->typed, "sync") && expected->tree &&
        expected->package && !preflight->options->no_gate && !tb_compiled_anything(&result->stats) &&
        !preflight->facts.command.reinstalls)
        tb_strv_take(&result->notes,
                     tb_format("nothing was compiled. After an edit of its source, add `--reinstall-package %s`",
                               expected->package));
}

/* The user chose that very file, perhaps for another machine, so this is only a warning. */
static void check_wheel_file(const struct tb_preflight *preflight, const char *path, struct tb_run_result *result)
{
    const struct tb_facts *facts = &preflight->facts;
    TB_AUTO_FREE char *name = tb_wheel_package(path);
    struct tb_package_query query = {facts->python.path, name, .manner = TB_IMPORT_NOTHING, &preflight->plan.vars};
    struct tb_gpu_goal goal = {facts->gpus, .cuda = facts->toolkit.version, .is_installed = true};
    TB_CLEANUP(tb_buf_done) struct tb_buf output = {0}, text = {0};

    if (tb_equal(name, "torch")) /* which is judged by its headers */
        return;
    TB_CLEANUP(tb_package_import_done) struct tb_package_import seen = tb_try_package(&query, &output);
    if (!seen.has_device_code || seen.has_loose_code)
        return;
    TB_CLEANUP(tb_gpu_code_done)
    struct tb_gpu_code code = tb_read_gpu_code(&seen.libraries, facts->toolkit.home, seen.tools, query.vars);
    struct tb_codes codes = tb_codes_of(&code);

    tb_buf_printf(&text, "%s holds ", tb_basename(path));
    if (codes.count == 0 || tb_judge_codes(&goal, &codes, code.complete, &text).check != TB_CHECK_FAILED)
        return;
    tb_plan_add_finding(&result->plan, TB_WARNING, "no-code-for-gpu", text.data, NULL);
    tb_strv_add(&result->notes, text.data);
}

/* The check's advice is that of the run too. */
static void add_remedies(struct tb_run_result *result)
{
    struct tb_import_check *check = &result->import_check;

    ADVISE(check, "To take the result as it is, add --no-check to tbuild's options");
    for (size_t i = 0; i < check->remedies.count; i++) {
        TB_AUTO_FREE char *words = tb_remedy_words(&check->remedies.items[i], "`");

        if (words)
            ADVISE(&result->diagnosis, "%s", words);
    }
}

void tb_check_result(const struct tb_preflight *preflight, const struct tb_rules *rules, struct tb_run_result *result)
{
    const struct tb_facts *facts = &preflight->facts;
    bool can_import = facts->command.installs && !facts->command.installs_elsewhere && facts->python.path;

    for (size_t i = 0; i < preflight->plan.expectation_count && tb_cancel_signal() == 0; i++) {
        const struct tb_expectation *expected = &preflight->plan.expectations[i];
        bool is_pytorch = facts->source.project == TB_PROJECT_PYTORCH, has_code = false;

        /* Such a package may be an extension only if it was compiled, now or earlier. */
        if (expected->guessed && !tb_compiled_anything(&result->stats) && !expected->was_installed &&
            !tb_wheel_cache_has(preflight, expected->package))
            continue;
        if (can_import && is_pytorch)
            check_torch(preflight, rules, result);
        else if (can_import && expected->package)
            has_code = check_package(preflight, expected, NULL, rules, result);
        else if (facts->python.path)
            has_code = check_wheels(preflight, expected, rules, result);
        if (!has_code && !is_pytorch && result->outcome == TB_OK)
            check_nvcc_ran(preflight, expected, result);
        check_sync_compiled(preflight, expected, result);
    }
    for (size_t i = 0; can_import && i < preflight->unplanned.count && tb_cancel_signal() == 0; i++)
        check_unplanned(preflight, preflight->unplanned.items[i], rules, result);
    for (size_t i = 0; can_import && facts->gpus.count > 0 && i < preflight->typed.count; i++)
        if (tb_ends_with(preflight->typed.items[i], ".whl") && tb_cancel_signal() == 0)
            check_wheel_file(preflight, preflight->typed.items[i], result);
    if (result->outcome == TB_FAILED)
        add_remedies(result);
}

char *tb_check_commands(const struct tb_preflight *preflight, const struct tb_stats *stats)
{
    const struct tb_plan *plan = &preflight->plan;
    TB_CLEANUP(tb_buf_done) struct tb_buf text = {0};
    bool is_broken = plan->expectation_count > 0 && stats->compiled.count > 0 && !stats->compiled_unnamed;

    for (size_t i = 0; i < plan->expectation_count && is_broken; i++) {
        tb_buf_clear(&text);
        is_broken = tb_judge_codes(&plan->expectations[i].goal, &stats->compiled, true, &text).is_broken;
    }
    return is_broken ? tb_format("warning: the nvcc commands so far make %s. Unless later ones differ, the result will "
                                 "not run there",
                                 text.data)
                     : NULL;
}
