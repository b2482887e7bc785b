/* tbuild explain: the cause of a failure, from a saved log. */
#include "commands.h"

#include <unistd.h>

struct explain_flags {
    bool json, markdown, here;
    char *rules;
};

static const struct tb_flag flags[] = {
    {"json", NULL, "Print the JSON report", &tb_flag_switch, offsetof(struct explain_flags, json)},
    {"markdown", NULL, "Print a bug report, without home folders or secrets", &tb_flag_switch,
     offsetof(struct explain_flags, markdown)},
    {"here", NULL, "The log is this machine's: check the advice against it", &tb_flag_switch,
     offsetof(struct explain_flags, here)},
    {"rules", "DIR", "Add the *.rules files in DIR to the built-in rules", &tb_flag_text,
     offsetof(struct explain_flags, rules)},
    {0},
};

static const struct usage usage = {"tbuild explain", "[OPTION...] LOG|-",
                                   "Names the cause of a failed build, and its remedy, from a saved log.", flags, 1};

static int explain(const char *operand, const struct explain_flags *chosen)
{
    TB_CLEANUP(tb_result_done) struct tb_run_result result = TB_RUN_RESULT_EMPTY;
    struct tb_buf page = {0};

    if (tb_explain(tb_equal(operand, "-") ? NULL : operand, chosen->rules, chosen->here, &result) != 0)
        return EXIT_TBUILD;
    if (chosen->markdown)
        tb_report_markdown(&result, getenv("HOME"), &page);
    else if (!chosen->json)
        tb_report_text(&result, tb_wants_colour(STDOUT_FILENO), &page);

    TB_AUTO_FREE char *text = chosen->json ? tb_result_json(&result) : tb_buf_take(&page);
    int status = tb_print(text);
    tb_report_annotate(&result);
    return status;
}

int explain_main(int argc, char **argv)
{
    struct explain_flags chosen = {0};
    TB_CLEANUP(tb_strv_done) struct tb_strv operands = {0};
    int status = flags_parse(&usage, &chosen, argc, argv, &operands, NULL);

    if (status == 0 && chosen.json && chosen.markdown)
        status = tb_fail("choose one of --json and --markdown");
    else if (status == 0 && operands.count == 0)
        status = tb_fail("explain needs a log, or - for standard input");
    else if (status == 0)
        status = explain(operands.items[0], &chosen);
    free(chosen.rules);
    return status;
}
