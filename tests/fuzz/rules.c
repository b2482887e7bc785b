/* A rule file is rejected by file and line, or else its rules can be run. */
#include "../../lib/diagnose/rules.h"
#include "fuzz.h"

static void run_examples(const struct tb_rules *rules)
{
    struct tb_diagnoser *diagnoser = tb_diagnoser_new(rules, NULL, NULL);

    for (size_t i = 0; i < rules->count; i++)
        tb_diagnoser_feed(diagnoser, tb_buf_text(&rules->items[i].example), rules->items[i].example.length);
    TB_CLEANUP(tb_diagnosis_done) struct tb_diagnosis diagnosis = {0};
    tb_diagnoser_finish(diagnoser, &(struct tb_diagnose_context){.result = TB_BUILD_FAILED}, &diagnosis);
    tb_diagnoser_free(diagnoser);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tb_rules *rules = tb_alloc(sizeof *rules);
    struct tb_buf problem = {0};
    char *text = tb_strndup((const char *)data, size);

    if (rules_parse(rules, "file", text, true, &problem) == 0)
        run_examples(rules);
    else
        require(tb_after(problem.data, "file:") != NULL);
    free(text);
    tb_buf_done(&problem);
    tb_rules_free(rules);
    return 0;
}
