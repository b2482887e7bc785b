/* After an install: does the new torch import, and does it compute? */
#include "state.h"
#include "tbuild/report.h"

#include <stdlib.h>
#include <string.h>

enum { OUTPUT_SHOWN = 4096 };

static void advise(json_t *check, char *text)
{
    json_array_append_new(json_object_get(check, "advice"), tb_json_text(text));
    free(text);
}

static const char *last_line(char *output)
{
    const char *trimmed = tb_trim(output), *newline = strrchr(trimmed, '\n');

    return newline ? newline + 1 : *trimmed ? trimmed : "Python printed nothing";
}

static void diagnose(json_t *check, const struct preflight *preflight, const struct tb_rules *rules,
                     const struct tb_buf *output)
{
    json_t *facts = tb_facts_json(&preflight->facts);
    TB_CLEANUP(tb_strv_done) struct tb_strv known = {0};
    TB_CLEANUP(tb_diagnosis_done) struct tb_diagnosis diagnosis = {0};
    struct tb_diagnose_context context = {.result = TB_BUILD_FAILED, .vars = &preflight->plan.vars, .facts = &known};
    struct tb_diagnoser *diagnoser = tb_diagnoser_new(rules, NULL, NULL);

    tb_diagnoser_feed(diagnoser, tb_buf_text(output), output->length);
    tb_vars_add_json(&known, facts);
    tb_diagnoser_finish(diagnoser, &context, &diagnosis);
    if (diagnosis.cause.text) {
        json_object_set_new(check, "kind", json_string(diagnosis.cause.kind));
        for (size_t i = 0; i < diagnosis.advice.count; i++)
            advise(check, tb_strdup(diagnosis.advice.items[i]));
    }
    json_object_set_new(check, "output", tb_json_text(tb_buf_text(output) + tb_less(output->length, OUTPUT_SHOWN)));
    json_decref(facts);
    tb_diagnoser_free(diagnoser);
}

static char *describe_failure(const json_t *check, const struct tb_buf *output)
{
    const char *version = tb_json_get_text(check, "version");
    char *copy = tb_strdup(tb_buf_text(output));
    char *text = version ? tb_format("torch %s imports, but fails on the %s: %s", version,
                                     json_object_get(check, "cpu") ? "GPU" : "CPU", last_line(copy))
                         : tb_format("import torch failed: %s", last_line(copy));

    free(copy);
    return text;
}

static bool is_wrong(const char *result)
{
    return result && !tb_equal(result, "ok");
}

static char *describe_results(json_t *check, const struct tb_facts *facts)
{
    const char *version = tb_json_get_text(check, "version");
    const char *cpu = tb_json_get_text(check, "cpu"), *gpu = tb_json_get_text(check, "gpu");

    if (is_wrong(cpu) && facts->board.soc)
        advise(check, tb_strdup("GCC before 8.4 miscompiles PyTorch's NEON code: build with CC=clang-8 CXX=clang++-8"));
    if (is_wrong(cpu) || is_wrong(gpu))
        return tb_format("torch %s imports, but %s gives a wrong result on the %s", version, is_wrong(cpu) ? cpu : gpu,
                         is_wrong(cpu) ? "CPU" : "GPU");
    json_object_set_new(check, "ok", json_true());
    if (!gpu && facts->gpus.count > 0)
        advise(check, tb_strdup(tb_json_get_text(check, "cuda")
                                    ? "It was built with CUDA but cannot use the GPU: check the driver"
                                    : "It was built without CUDA, so it cannot use the GPU"));
    return tb_format("torch %s imports, and computes correctly on the %s", version, gpu ? "CPU and the GPU" : "CPU");
}

json_t *preflight_check_import(const struct preflight *preflight, const struct tb_rules *rules)
{
    const struct tb_facts *facts = &preflight->facts;
    const struct tb_command *command = &facts->command;
    struct tb_buf output = {0};

    if (facts->source.project != TB_PROJECT_PYTORCH || !command->installs || command->installs_elsewhere ||
        !facts->python.path)
        return NULL;

    json_t *check = tb_try_torch(facts->python.path, &preflight->plan.vars, &output);
    bool finished = json_object_del(check, "finished") == 0;
    json_object_set_new(check, "ok", json_false());
    json_object_set_new(check, "advice", json_array());
    char *text = finished ? describe_results(check, facts) : describe_failure(check, &output);
    json_object_set_new(check, "text", tb_json_text(text));
    if (!finished)
        diagnose(check, preflight, rules, &output);
    if (!command->editable)
        advise(check,
               tb_format("Import torch from outside the source folder: inside %s, Python finds the sources and fails",
                         facts->source.path));
    free(text);
    tb_buf_done(&output);
    return check;
}
