/* Each job over time, the time by folder, and what would have made the build faster. */
#include "html.h"
#include "job_runs.h"

/* The first three are in the units of the drawing, as in html_chart.c. */
enum { WIDTH = 900, LEFT = 64, RIGHT = 870, MOST_HEIGHT = 256, MOST_BARS = 600, NAME_MAX_BYTES = 100, FOLDERS = 15 };

static const struct html_field folder_columns[] = {
    {"Folder", HTML_CODE}, {"Jobs", HTML_NUMBER}, {"Time", HTML_NUMBER}, {"Share", HTML_NUMBER}, {0}};

static uint64_t length_ms(const struct tb_job_run *run)
{
    return run->ended_ms - run->admitted_ms;
}

/* So that the page does not grow with the build, it leaves out the runs that are shorter than this. */
static uint64_t shortest_shown_ms(const struct tb_run_result *result)
{
    for (uint64_t shortest_ms = 0;; shortest_ms += shortest_ms / 4 + 1) {
        size_t count = 0;

        for (size_t i = 0; i < result->job_run_count; i++)
            count += length_ms(&result->job_runs[i]) >= shortest_ms;
        if (count <= MOST_BARS)
            return shortest_ms;
    }
}

static void draw_bar(struct tb_buf *page, const struct tb_job_run *run, double per_ms, double y, double height)
{
    static const char *const classes[TB_JOB_ENDS] = {"running", "failure", "evicted"};
    const char *name = tb_basename(run->file);
    TB_CLEANUP(tb_buf_done) struct tb_buf shown = {0};

    tb_buf_add_cut(&shown, name, NAME_MAX_BYTES);
    tb_buf_printf(page, "<rect class=%s x=%.1f y=%.1f width=%.1f height=%.1f>", classes[run->end],
                  LEFT + run->admitted_ms * per_ms, y, TB_MAX(length_ms(run) * per_ms - 0.5, 0.5), height);
    html_add(page, "<title>%s: %s, %s</title></rect>\n", tb_buf_text(&shown), tb_duration_label(run->worked_ms).text,
             tb_size_label(run->peak_kib).text);
}

static void draw_runs(struct tb_buf *page, const struct tb_run_result *result)
{
    unsigned *lanes = job_runs_lanes(result, false), lane_count = 1;
    uint64_t total_ms = TB_MAX(result->stats.step_count * result->stats.step_ms, 1);
    uint64_t shortest_ms = shortest_shown_ms(result);

    for (size_t i = 0; i < result->job_run_count; i++) {
        lane_count = TB_MAX(lane_count, lanes[i] + 1);
        total_ms = TB_MAX(total_ms, result->job_runs[i].ended_ms);
    }
    double height = TB_MIN(14.0, (double)MOST_HEIGHT / lane_count);
    html_add(page, "<figure><figcaption><b>Each job</b> <span><i class=running></i>succeeded</span> "
                   "<span><i class=evicted></i>evicted</span> <span><i class=failure></i>failed or ended</span>");
    if (shortest_ms > 0)
        html_add(page, " <span>those under %s are left out</span>", tb_duration_label(shortest_ms).text);
    tb_buf_printf(page, "</figcaption>\n<svg viewBox=\"0 0 %d %.0f\" role=img aria-label=\"Each job over time\">\n",
                  WIDTH, height * lane_count + 8);
    for (size_t i = 0; i < result->job_run_count; i++)
        if (length_ms(&result->job_runs[i]) >= shortest_ms)
            draw_bar(page, &result->job_runs[i], (double)(RIGHT - LEFT) / total_ms, 4 + height * lanes[i],
                     height * 0.85);
    html_add(page, "</svg></figure>\n");
    free(lanes);
}

static void add_folders(struct tb_buf *page, const struct tb_run_result *result)
{
    struct tb_strv cells = {0};
    uint64_t all_ms = 0;
    size_t count;
    struct folder_time *times = job_runs_by_folder(result, &count);

    for (size_t i = 0; i < count; i++)
        all_ms += times[i].worked_ms;
    for (size_t i = 0; i < count; i++) {
        if (i < FOLDERS) {
            tb_strv_add(&cells, times[i].folder);
            tb_strv_add(&cells, html_count_label(times[i].jobs).text);
            tb_strv_add(&cells, tb_duration_label(times[i].worked_ms).text);
            tb_strv_take(&cells, tb_format("%.0f%%", 100.0 * times[i].worked_ms / TB_MAX(all_ms, 1)));
        }
        free(times[i].folder);
    }
    free(times);
    html_add_table(page, "Time by folder", folder_columns, &cells);
}

void html_add_jobs(struct tb_buf *page, const struct tb_run_result *result)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv savings = {0};

    if (result->job_run_count > 0)
        draw_runs(page, result);
    job_runs_add_savings(result, &savings);
    html_add_list(page, "What would have made it faster", &savings);
    add_folders(page, result);
}
