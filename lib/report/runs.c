/* Records, for `tbuild status` and `tbuild list`. */
#include "tbuild/report.h"

enum { DETAIL_MAX = 75 };

/* One word: its outcome once it has finished, and until then its state. */
static const char *summary_word(const struct tb_run_result *run)
{
    bool has_outcome = run->state == TB_FINISHED && run->outcome != TB_NO_OUTCOME;

    return has_outcome ? tb_outcome_names[run->outcome] : tb_run_state_names[run->state];
}

static struct tb_label local_start(const struct tb_run_result *run)
{
    struct tb_label label = {"?"};
    struct tm parts;

    if (run->started > 0)
        strftime(label.text, sizeof label.text, "%Y-%m-%d %H:%M", localtime_r(&run->started, &parts));
    return label;
}

static struct tb_label time_taken(const struct tb_run_result *run, time_t now)
{
    bool live = (run->state == TB_WAITING || run->state == TB_RUNNING) && run->started > 0;

    return tb_duration_label(TB_MAX(live ? (now - run->started) * 1000 : run->duration_ms, 0));
}

static void add_field(struct tb_buf *out, const char *label, const char *value)
{
    if (value && *value)
        tb_buf_add_line(out, "  %-8s%s", label, value);
}

void tb_report_status(const struct tb_run_result *run, time_t now, bool colour, struct tb_buf *out)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf command = {0};

    tb_buf_add_line(out, "%s: %s", run->id, summary_word(run));
    tb_buf_add_command(&command, run->command.items);
    add_field(out, "run:", command.data);
    add_field(out, "in:", run->directory);
    add_field(out, "began:", local_start(run).text);
    if (run->outcome != TB_NO_OUTCOME) {
        tb_buf_puts(out, "\n");
        tb_report_text(run, colour, out);
        return;
    }
    add_field(out, "time:", time_taken(run, now).text);
    add_field(out, run->state == TB_INTERRUPTED ? "last:" : "now:", run->status_line);
    if (run->state == TB_INTERRUPTED) {
        add_field(out, "cause:", tb_result_reason(run).text);
        add_field(out, "try:", "start it again; what was finished is kept");
    }
    add_field(out, "log:", run->log);
}

/* What one most wants to know: why it ended, else how it is going, else what it was. */
static void add_detail(struct tb_buf *detail, const struct tb_run_result *run)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf command = {0};
    const char *text = tb_result_reason(run).text ? tb_result_reason(run).text : run->status_line;

    tb_buf_add_command(&command, run->command.items);
    tb_buf_add_cut(detail, text ? text : tb_buf_text(&command), DETAIL_MAX);
}

void tb_report_row(const struct tb_run_result *run, time_t now, int id_width, struct tb_buf *out)
{
    static const char columns[] = "%-*s  %-16s  %-11s  %7s  %s";
    TB_CLEANUP(tb_buf_done) struct tb_buf detail = {0};

    if (!run) {
        tb_buf_add_line(out, columns, id_width, "RUN", "STARTED", "RESULT", "TIME", "DETAIL");
        return;
    }
    add_detail(&detail, run);
    tb_buf_add_line(out, columns, id_width, run->id, local_start(run).text, summary_word(run),
                    time_taken(run, now).text, tb_buf_text(&detail));
}
