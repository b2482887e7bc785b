/* The last screen. */
#include "excerpt.h"
#include "screen.h"
#include "tbuild/report.h"

#include <inttypes.h>
#include <string.h>

enum { CAUSE_MOST = 5 * SCREEN_ROOM, CONTEXT_MOST = 2 * SCREEN_ROOM, OTHERS_SHOWN = 3 };

static const struct {
    const char *of_run, *of_log;
} headlines[TB_OUTCOMES] = {
    [TB_NO_OUTCOME] = {"build ended", "build ended"},
    [TB_OK] = {"build succeeded", "this log shows no failure"},
    [TB_FAILED] = {"build failed", "this build failed"},
    [TB_CANCELLED] = {"build cancelled", "this build was cancelled"},
    [TB_TIMED_OUT] = {"build timed out", "this build timed out"},
    [TB_REFUSED] = {"build refused", "this build was refused"},
};

static void add_headline(struct screen *screen, const struct tb_run_result *result)
{
    struct tb_progress progress = result->diagnosis.progress;
    bool is_run = result->duration_ms >= 0, ok = result->outcome == TB_OK;

    tb_buf_puts(screen->out, "tbuild: ");
    screen_add(screen, ok ? STYLE_GOOD : STYLE_BAD,
               is_run ? headlines[result->outcome].of_run : headlines[result->outcome].of_log);
    if (is_run && result->outcome != TB_REFUSED)
        tb_buf_printf(screen->out, " %s %s", ok ? "in" : "after", tb_duration_label(result->duration_ms).text);
    if (!ok && progress.percent >= 0 && progress.total > 0)
        tb_buf_printf(screen->out, ", at step %u of %u", progress.done, progress.total);
    else if (!ok && progress.percent >= 0)
        tb_buf_printf(screen->out, ", at %d%%", progress.percent);
    tb_buf_puts(screen->out, "\n");
}

static void add_excerpt(struct screen *screen, const char *label, struct excerpt excerpt, size_t most)
{
    for (size_t i = 0; i < excerpt.count; i++)
        screen_row(screen, label, STYLE_FAINT, excerpt.lines[i], most);
}

static void add_cause(struct screen *screen, const struct tb_error *cause, const char *label)
{
    add_excerpt(screen, "in", excerpt_before(cause), CONTEXT_MOST);
    screen_row(screen, label, STYLE_STRONG, cause->text, CAUSE_MOST);
    add_excerpt(screen, label, excerpt_after(cause), SCREEN_ROOM);
    if (cause->count > 1)
        screen_printf(screen, label, "(and %u more like it)", cause->count - 1);
    for (size_t i = 0; i < cause->symbols.count; i++)
        screen_row(screen, "symbol", STYLE_PLAIN, strchr(cause->symbols.items[i], '=') + 1, CONTEXT_MOST);
    screen_prose(screen, "why", cause->why);
}

static void add_refusals(struct screen *screen, const struct tb_plan *plan, const char *already_said)
{
    for (size_t i = 0; i < plan->finding_count; i++) {
        const struct tb_finding *finding = &plan->findings[i];

        if (finding->level != TB_REFUSAL)
            continue;
        screen_prose(screen, "cause", tb_equal(finding->text, already_said) ? NULL : finding->text);
        screen_prose(screen, "try", finding->remedy);
    }
}

static bool is_a_refusals_remedy(const struct tb_plan *plan, const char *advice)
{
    for (size_t i = 0; i < plan->finding_count; i++)
        if (plan->findings[i].level == TB_REFUSAL && tb_equal(plan->findings[i].remedy, advice))
            return true;
    return false;
}

static void add_texts(struct screen *screen, const char *label, const struct tb_strv *texts, const struct tb_plan *plan)
{
    for (size_t i = 0; i < texts->count; i++)
        if (!is_a_refusals_remedy(plan, texts->items[i]))
            screen_prose(screen, label, texts->items[i]);
}

static void add_other_failures(struct screen *screen, const struct tb_diagnosis *diagnosis)
{
    for (size_t i = 0; i < TB_MIN(diagnosis->other_count, OTHERS_SHOWN); i++) {
        const struct tb_error *error = &diagnosis->others[i].error;
        TB_AUTO_FREE char *row = tb_format("line %" PRIu64 ": %s", error->line, error->text);

        screen_row(screen, "also", STYLE_PLAIN, row, CONTEXT_MOST);
    }
    if (diagnosis->other_count > OTHERS_SHOWN)
        screen_printf(screen, "also", "and %zu more", diagnosis->other_count - OTHERS_SHOWN);
}

static void add_attempts(struct screen *screen, const struct tb_run_result *result)
{
    for (size_t i = 0; i < result->attempt_count; i++) {
        const struct tb_failed_attempt *attempt = &result->attempts[i];
        const char *kind = attempt->cause.text ? attempt->cause.kind : attempt->stop_reason.kind;

        screen_printf(screen, "tried", "%s, after attempt %zu failed (%s)", attempt->fix ? attempt->fix : "again",
                      i + 1, kind ? kind : "no cause found");
    }
}

static void add_memory(struct screen *screen, const struct tb_stats *stats)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf text = {0};

    if (stats->held_ms < 1000 && stats->evictions == 0)
        return;
    tb_buf_printf(&text, "peak %s; jobs waited %s for memory", tb_size_label(stats->peak_kib).text,
                  tb_duration_label(stats->held_ms).text);
    if (stats->evictions > 0)
        tb_buf_printf(&text, ", and %u started over", stats->evictions);
    screen_prose(screen, "memory", text.data);
}

static void add_log(struct screen *screen, const char *path, uint64_t line)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf text = {0};

    tb_buf_puts(&text, path ? path : "");
    if (line > 0)
        tb_buf_printf(&text, "%sline %" PRIu64, path ? ", " : "", line);
    if (text.length > 0)
        screen_row(screen, "log", STYLE_PLAIN, text.data, SIZE_MAX);
}

void tb_report_text(const struct tb_run_result *result, bool colour, struct tb_buf *out)
{
    struct screen screen = {out, colour};
    const struct tb_diagnosis *diagnosis = &result->diagnosis;
    const char *reason = result->stop_reason.text;

    add_headline(&screen, result);
    screen_prose(&screen, "cause", reason);
    add_refusals(&screen, &result->plan, reason);
    if (diagnosis->target)
        screen_row(&screen, "target", STYLE_PLAIN, diagnosis->target, CONTEXT_MOST);
    if (diagnosis->cause.text)
        add_cause(&screen, &diagnosis->cause, reason ? "error" : "cause");
    add_texts(&screen, "try", &diagnosis->advice, &result->plan);
    add_other_failures(&screen, diagnosis);
    add_attempts(&screen, result);
    screen_prose(&screen, "import", result->import_check.text);
    add_texts(&screen, "try", &result->import_check.advice, &result->plan);
    add_texts(&screen, "note", &result->notes, &result->plan);
    add_memory(&screen, &result->stats);
    if (result->outcome != TB_OK && result->outcome != TB_REFUSED)
        add_log(&screen, result->log, diagnosis->cause.line);
}
