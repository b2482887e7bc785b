/* The last screen. */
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

/* Where a message comes to its point, after a path, a section's name or a command. */
static const char *const points[] = {
    "undefined reference", "multiple definition", "relocation ", "fatal error", "error", "Error"};

static const char *start_of_character(const char *at)
{
    while ((*at & 0xc0) == 0x80)
        at++;
    return at;
}

/* Leaves out the middle of a long line: first what stands before its point, and then what stands before its end. */
static char *shorten(const char *text, size_t most)
{
    const char *end = text + strlen(text), *head_end = text, *point = NULL;
    size_t part = most / 5;
    struct tb_buf shown = {0};

    if (strlen(text) <= most)
        return tb_strdup(text);
    for (size_t i = 0; i < TB_COUNT(points) && !point; i++)
        point = strstr(text, points[i]);
    if (point && point > text + 2 * part) {
        tb_buf_add(&shown, text, start_of_character(text + part) - text);
        tb_buf_puts(&shown, " ... ");
        head_end = point;
    }
    if (shown.length + (end - head_end) > most) {
        tb_buf_add(&shown, head_end, start_of_character(head_end + (most - shown.length - 2 * part)) - head_end);
        tb_buf_puts(&shown, " ... ");
        head_end = start_of_character(end - 3 * part / 2);
    }
    tb_buf_puts(&shown, head_end);
    return tb_buf_take(&shown);
}

static void add_error_row(struct screen *screen, const char *label, const char *lead, const struct tb_error *error)
{
    TB_AUTO_FREE char *text = shorten(error->text, CONTEXT_MOST);
    TB_AUTO_FREE char *row = tb_format("%sline %" PRIu64 ": %s", lead, error->line, text);

    screen_row(screen, label, STYLE_PLAIN, row, SIZE_MAX);
}

static size_t count_passed_over(const struct tb_diagnosis *diagnosis, bool only_compilers)
{
    size_t count = 0;

    for (size_t i = 0; i < diagnosis->passed_over_count; i++)
        count += !diagnosis->passed_over[i].probe && (diagnosis->passed_over[i].from_compiler || !only_compilers);
    return count;
}

static void add_headline(struct screen *screen, const struct tb_run_result *result)
{
    struct tb_progress progress = result->diagnosis.progress;
    bool is_run = result->duration_ms >= 0, ok = result->outcome == TB_OK;
    /* The last step may be the one that failed. A build that ended in any other way had gone on past that count. */
    bool has_place = !ok && progress.percent >= 0 && (progress.percent < 100 || result->outcome == TB_FAILED);

    tb_buf_puts(screen->out, "tbuild: ");
    if (ok && !is_run && count_passed_over(&result->diagnosis, false) > 0)
        screen_add(screen, STYLE_STRONG, "this log shows errors, and the build went on past them");
    else
        screen_add(screen, ok ? STYLE_GOOD : STYLE_BAD,
                   is_run ? headlines[result->outcome].of_run : headlines[result->outcome].of_log);
    if (is_run && result->outcome != TB_REFUSED)
        tb_buf_printf(screen->out, " %s %s", ok ? "in" : "after", tb_duration_label(result->duration_ms).text);
    if (has_place && progress.total > 0)
        tb_buf_printf(screen->out, ", at step %u of %u", progress.done, progress.total);
    else if (has_place)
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
    TB_AUTO_FREE char *text = shorten(cause->text, CAUSE_MOST);
    struct excerpt after = excerpt_after(cause);

    add_excerpt(screen, "in", excerpt_before(cause), CONTEXT_MOST);
    screen_row(screen, label, STYLE_STRONG, text, SIZE_MAX);
    add_excerpt(screen, label, after, after.is_message ? CAUSE_MOST : SCREEN_ROOM);
    if (cause->count > 1)
        screen_printf(screen, label, "(and %u more like it)", cause->count - 1);
    for (size_t i = 0; i < cause->symbols.count; i++)
        screen_row(screen, "symbol", STYLE_PLAIN, strchr(cause->symbols.items[i], '=') + 1, CONTEXT_MOST);
    screen_prose(screen, "why", cause->why);
}

static void add_remedy(struct screen *screen, const struct tb_remedy *remedy)
{
    TB_AUTO_FREE char *words = tb_remedy_words(remedy, "`");

    screen_prose(screen, "try", words);
}

static void add_refusals(struct screen *screen, const struct tb_plan *plan, const char *already_said)
{
    for (size_t i = 0; i < plan->finding_count; i++) {
        const struct tb_finding *finding = &plan->findings[i];

        if (finding->level != TB_REFUSAL)
            continue;
        screen_prose(screen, "cause", tb_equal(finding->text, already_said) ? NULL : finding->text);
        add_remedy(screen, &finding->remedy);
    }
}

static bool is_a_refusals_remedy(const struct tb_plan *plan, const struct tb_remedy *remedy)
{
    for (size_t i = 0; i < plan->finding_count; i++)
        if (plan->findings[i].level == TB_REFUSAL && tb_remedy_equal(&plan->findings[i].remedy, remedy))
            return true;
    return false;
}

static void add_remedies(struct screen *screen, const struct tb_remedies *remedies, const struct tb_plan *plan)
{
    for (size_t i = 0; i < remedies->count; i++) {
        TB_AUTO_FREE char *words = tb_remedies_words(remedies, i);

        if (!is_a_refusals_remedy(plan, &remedies->items[i]))
            screen_prose(screen, "try", words);
    }
}

static void add_notes(struct screen *screen, const struct tb_strv *notes)
{
    for (size_t i = 0; i < notes->count; i++)
        screen_prose(screen, "note", notes->items[i]);
}

static void add_other_failures(struct screen *screen, const struct tb_diagnosis *diagnosis)
{
    for (size_t i = 0; i < TB_MIN(diagnosis->other_count, OTHERS_SHOWN); i++)
        add_error_row(screen, "also", "", &diagnosis->others[i].error);
    if (diagnosis->other_count > OTHERS_SHOWN)
        screen_printf(screen, "also", "and %zu more", diagnosis->other_count - OTHERS_SHOWN);
}

/* A compiler's errors come before any others. A build that is known to have succeeded gets one line, for those alone.
 */
static void add_passed_over(struct screen *screen, const struct tb_run_result *result)
{
    const struct tb_diagnosis *diagnosis = &result->diagnosis;
    bool succeeded = result->outcome == TB_OK && (result->duration_ms >= 0 || result->planned);
    bool only_compilers = count_passed_over(diagnosis, true) > 0 || diagnosis->cause.text || result->duration_ms >= 0;
    size_t shown = 0, most = succeeded || diagnosis->cause.text ? 1 : OTHERS_SHOWN;

    for (size_t i = 0; i < diagnosis->passed_over_count && shown < most; i++) {
        const struct tb_passed_error *passed = &diagnosis->passed_over[i];

        if (passed->probe || (only_compilers && !passed->from_compiler))
            continue;
        add_error_row(screen, most == 1 ? "note" : "error", most == 1 ? "the build went on past an error, at " : "",
                      &passed->error);
        shown++;
    }
    if (most > 1 && shown > 0 && count_passed_over(diagnosis, false) > shown)
        screen_prose(screen, "error", "and others, which --json lists");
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

    if (stats->held_ms < 1000 && stats->evictions + stats->reruns == 0)
        return;
    tb_buf_printf(&text, "peak %s; jobs waited", tb_size_label(stats->peak_kib).text);
    /* Earlier releases recorded no reasons, so the time for memory is whatever the others leave. */
    uint64_t rest_ms = stats->held_ms;
    for (int hold = TB_HOLDS - 1; hold >= 0; hold--) {
        uint64_t ms = hold == TB_HOLD_MEMORY ? rest_ms : stats->held_for_ms[hold];

        if (ms < 1000 && (hold != TB_HOLD_MEMORY || rest_ms < stats->held_ms))
            continue;
        tb_buf_printf(&text, "%s %s %s", rest_ms < stats->held_ms ? "," : "", tb_duration_label(ms).text,
                      tb_hold_words(hold));
        rest_ms = tb_saturating_sub(rest_ms, ms);
    }
    if (stats->evictions > 0)
        tb_buf_printf(&text, ", and %u started over", stats->evictions);
    if (stats->reruns > 0)
        tb_buf_printf(&text, "; %u ran again after a kill", stats->reruns);
    screen_prose(screen, "memory", text.data);
}

/* After a failure they must not push its cause off the screen. */
static void add_warnings(struct screen *screen, const struct tb_run_result *result)
{
    size_t count = 0;

    for (const struct tb_finding *finding = result->plan.findings;
         finding < result->plan.findings + result->plan.finding_count; finding++) {
        if (!tb_result_warns_of(result, finding) || tb_strv_has(&result->notes, finding->text))
            continue;
        if (result->outcome == TB_OK) {
            screen_prose(screen, "warn", finding->text);
            add_remedy(screen, &finding->remedy);
        } else if (count++ < OTHERS_SHOWN) {
            screen_row(screen, "warn", STYLE_PLAIN, finding->text, SCREEN_ROOM);
        }
    }
    if (count > OTHERS_SHOWN)
        screen_printf(screen, "warn", "and %zu more", count - OTHERS_SHOWN);
}

static void add_changes(struct screen *screen, const struct tb_run_result *result)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf text = {0};

    for (size_t i = 0; i < result->changes.count; i++)
        tb_buf_printf(&text, "%s%s", i == 0 ? "the last good run: " : ", ", result->changes.items[i]);
    if (text.length > 0)
        screen_row(screen, "since", STYLE_PLAIN, text.data, SCREEN_ROOM);
}

static void add_products(struct screen *screen, const struct tb_run_result *result)
{
    uint64_t calls = result->ccache.hits + result->ccache.misses;
    uint64_t hit_percent = 100 * result->ccache.hits / TB_MAX(calls, 1);

    for (size_t i = 0; i < TB_MIN(result->artifacts.count, OTHERS_SHOWN); i++) {
        const struct tb_artifact *wheel = &result->artifacts.items[i];
        TB_CLEANUP(tb_buf_done) struct tb_buf row = {0};

        tb_buf_printf(&row, "%s (%s", wheel->path, tb_size_label(wheel->bytes / 1024).text);
        for (size_t arch = 0; arch < wheel->gpu_archs.count; arch++)
            tb_buf_printf(&row, ", %s%s", arch == 0 ? "for " : "", wheel->gpu_archs.items[arch]);
        tb_buf_puts(&row, ")");
        screen_row(screen, "wheel", STYLE_PLAIN, row.data, SIZE_MAX);
    }
    if (result->artifacts.count > OTHERS_SHOWN)
        screen_printf(screen, "wheel", "and %zu more", result->artifacts.count - OTHERS_SHOWN);
    if (hit_percent > 0 && result->outcome == TB_OK)
        screen_printf(screen, "ccache", "%" PRIu64 "%% hits, of %" PRIu64 " calls", hit_percent, calls);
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

void tb_report_advice(const struct tb_run_result *result, bool colour, struct tb_buf *out)
{
    struct screen screen = {out, colour};

    add_remedies(&screen, &result->diagnosis.remedies, &result->plan);
    add_notes(&screen, &result->notes);
}

static void add_diagnosis(struct screen *screen, const struct tb_run_result *result)
{
    const struct tb_diagnosis *diagnosis = &result->diagnosis;

    if (diagnosis->target)
        screen_row(screen, "target", STYLE_PLAIN, diagnosis->target, CONTEXT_MOST);
    if (diagnosis->cause.text)
        add_cause(screen, &diagnosis->cause, result->stop_reason.text ? "error" : "cause");
    add_remedies(screen, &diagnosis->remedies, &result->plan);
}

void tb_report_cause(const struct tb_run_result *result, bool colour, struct tb_buf *out)
{
    add_diagnosis(&(struct screen){out, colour}, result);
}

void tb_report_text(const struct tb_run_result *result, bool colour, struct tb_buf *out)
{
    struct screen screen = {out, colour};
    const struct tb_diagnosis *diagnosis = &result->diagnosis;
    const char *reason = result->stop_reason.text;

    add_headline(&screen, result);
    screen_prose(&screen, "cause", reason);
    add_refusals(&screen, &result->plan, reason);
    add_diagnosis(&screen, result);
    if (result->offers_replay)
        screen_prose(&screen, "replay", "`tbuild replay --prove` tries remedies on that job alone.");
    add_changes(&screen, result);
    add_other_failures(&screen, diagnosis);
    add_passed_over(&screen, result);
    add_attempts(&screen, result);
    if (!tb_equal(result->import_check.text, diagnosis->cause.text))
        screen_prose(&screen, "import", result->import_check.text);
    if (result->outcome == TB_OK) /* or they are the diagnosis's too */
        add_remedies(&screen, &result->import_check.remedies, &result->plan);
    add_warnings(&screen, result);
    add_notes(&screen, &result->notes);
    add_products(&screen, result);
    add_memory(&screen, &result->stats);
    if (result->outcome != TB_OK && result->outcome != TB_REFUSED)
        add_log(&screen, result->log, diagnosis->cause.line);
}
