/* After an install: does the new torch import, and does it compute? */
#include "preflight.h"
#include "tbuild/report.h"

#include <stdlib.h>
#include <string.h>

enum { OUTPUT_SHOWN = 4096 };

static const char *last_line(char *output)
{
    const char *trimmed = tb_trim(output), *newline = strrchr(trimmed, '\n');

    return newline ? newline + 1 : *trimmed ? trimmed : "Python printed nothing";
}

static void diagnose(const struct preflight *preflight, const struct tb_rules *rules, const struct tb_buf *output,
                     struct tb_run_result *result)
{
    struct tb_import_check *check = &result->import_check;
    struct tb_diagnose_context context = {TB_BUILD_FAILED, &preflight->plan.vars, &result->facts};
    struct tb_diagnoser *diagnoser = tb_diagnoser_new(rules, NULL, NULL);
    TB_CLEANUP(tb_diagnosis_done) struct tb_diagnosis diagnosis = {0};

    tb_diagnoser_feed(diagnoser, tb_buf_text(output), output->length);
    tb_diagnoser_finish(diagnoser, &context, &diagnosis);
    tb_diagnoser_free(diagnoser);
    if (diagnosis.cause.text) {
        check->kind = tb_strdup(diagnosis.cause.kind);
        tb_strv_add_all(&check->advice, diagnosis.advice.items);
    }
    check->output = tb_strdup(tb_buf_text(output) + tb_less(output->length, OUTPUT_SHOWN));
}

static char *describe_failure(const struct tb_torch_trial *torch, const struct tb_buf *output)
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
        tb_strv_add(&check->advice,
                    "GCC before 8.4 miscompiles PyTorch's NEON code: build with CC=clang-8 CXX=clang++-8");
    if (is_wrong(cpu) || is_wrong(gpu))
        return tb_format("torch %s imports, but %s gives a wrong result on the %s", version, is_wrong(cpu) ? cpu : gpu,
                         is_wrong(cpu) ? "CPU" : "GPU");
    check->ok = true;
    if (!gpu && facts->gpus.count > 0)
        tb_strv_add(&check->advice, check->torch.cuda
                                        ? "It was built with CUDA but cannot use the GPU: check the driver"
                                        : "It was built without CUDA, so it cannot use the GPU");
    return tb_format("torch %s imports, and computes correctly on the %s", version, gpu ? "CPU and the GPU" : "CPU");
}

void preflight_check_import(const struct preflight *preflight, const struct tb_rules *rules,
                            struct tb_run_result *result)
{
    const struct tb_facts *facts = &preflight->facts;
    const struct tb_command *command = &facts->command;
    struct tb_import_check *check = &result->import_check;
    TB_CLEANUP(tb_buf_done) struct tb_buf output = {0};

    if (facts->source.project != TB_PROJECT_PYTORCH || !command->installs || command->installs_elsewhere ||
        !facts->python.path)
        return;
    check->torch = tb_try_torch(facts->python.path, &preflight->plan.vars, &output);
    check->text = check->torch.finished ? describe_results(check, facts) : describe_failure(&check->torch, &output);
    if (!check->torch.finished)
        diagnose(preflight, rules, &output, result);
    if (!command->editable)
        tb_strv_take(
            &check->advice,
            tb_format("Import torch from outside the source folder: inside %s, Python finds the sources and fails",
                      facts->source.path));
}
