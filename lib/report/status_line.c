#include "tbuild/report.h"

#include <stdlib.h>
#include <string.h>

static const char separator[] = " | ";

static char *describe_progress(const struct tb_status *status, bool brief)
{
    const struct tb_progress *progress = &status->progress;

    if (progress->percent < 0)
        return tb_strdup(tb_duration_label(status->elapsed_ms).text);
    if (progress->total == 0 || brief)
        return tb_format("%d%%", progress->percent);
    return tb_format("%d%% %u/%u", progress->percent, progress->done, progress->total);
}

/* An estimate is not good to the second. */
static char *round_off(uint64_t ms)
{
    if (ms >= 120000 && ms < 3570000)
        return tb_format("%dm", (int)((ms + 30000) / 60000));
    return ms >= 59500 ? tb_strdup(tb_duration_label(ms).text) : tb_format("%ds", (int)((ms + 500) / 1000));
}

static char *describe_time_left(struct tb_time_left left)
{
    if (!left.is_known)
        return NULL;
    TB_AUTO_FREE char *low = round_off(left.low_ms), *likely = round_off(left.likely_ms),
                      *high = round_off(left.high_ms);

    return left.high_ms > left.low_ms * 4 / 3 ? tb_format("%s-%s left", low, high) : tb_format("%s left", likely);
}

static char *describe_jobs(const struct tb_governor_state *jobs, bool brief)
{
    if (jobs->held > 0)
        return tb_format(brief ? "%u+%u jobs" : "%u running, %u held", jobs->running, jobs->held);
    return jobs->running > 0 ? tb_format("%u running", jobs->running) : NULL;
}

static char *describe_memory(const struct tb_status *status, bool brief)
{
    if (brief)
        return tb_strdup(tb_size_label(status->memory_kib).text);
    return tb_format("%s of %s", tb_size_label(status->memory_kib).text, tb_size_label(status->jobs.budget_kib).text);
}

/* Returns whether every part had room. */
static bool compose(const struct tb_status *status, bool brief, size_t columns, struct tb_buf *line)
{
    char *parts[] = {describe_progress(status, brief), describe_time_left(status->left),
                     describe_jobs(&status->jobs, brief), describe_memory(status, brief)};
    bool fits = true;

    tb_buf_clear(line);
    for (size_t i = 0; i < TB_COUNT(parts); i++) {
        const char *before = line->length > 0 ? separator : "";

        fits &= !parts[i] || line->length + strlen(before) + strlen(parts[i]) <= columns;
        if (parts[i] && fits)
            tb_buf_printf(line, "%s%s", before, parts[i]);
        free(parts[i]);
    }
    return fits;
}

char *tb_status_line(const struct tb_status *status, size_t columns)
{
    struct tb_buf line = {0};

    if (!compose(status, false, columns, &line))
        compose(status, true, columns, &line);
    return tb_buf_take(&line);
}
