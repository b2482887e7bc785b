#include "trace.h"

#include <string.h>

enum { TOOL, SOURCE, SOURCE_BYTES, FIRST_POINT };

static struct traced_job parse_job(const struct tb_strv *words)
{
    const char *source = words->items[SOURCE];
    struct traced_job job = {
        .class = tb_job_class_of(&(struct tb_driver_files){tb_equal(words->items[TOOL], "link") ? NULL : source}),
        .is_nvcc = tb_equal(words->items[TOOL], "nvcc"),
        .source_kib = strtoull(words->items[SOURCE_BYTES], NULL, 10) / 1024,
        .points = tb_alloc(words->count * sizeof *job.points),
        .point_count = 1,
    };

    for (size_t i = FIRST_POINT; i < words->count; i++) {
        char *colon;
        struct point point = {strtoull(words->items[i], &colon, 10)};

        point.kib = *colon ? strtoull(colon + 1, NULL, 10) << 10 : 0;
        if (!*colon || point.cpu_ms <= job.cpu_ms)
            continue;
        job.points[job.point_count++] = point;
        job.cpu_ms = point.cpu_ms;
        job.peak_kib = TB_MAX(job.peak_kib, point.kib);
    }
    return job;
}

int trace_read(const char *path, struct trace *ret)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf text = {0};
    TB_CLEANUP(tb_strv_done) struct tb_strv lines = {0};
    int status = tb_read_file(path, SIZE_MAX / 2, &text);

    if (status < 0)
        return status;
    tb_strv_split(&lines, tb_buf_text(&text), "\n");
    *ret = (struct trace){tb_alloc(lines.count * sizeof *ret->jobs)};
    for (size_t i = 0; i < lines.count; i++) {
        TB_CLEANUP(tb_strv_done) struct tb_strv words = {0};

        tb_strv_split(&words, lines.items[i], " ");
        if (words.count > FIRST_POINT && !tb_is_configure_probe(words.items[SOURCE]))
            ret->jobs[ret->count++] = parse_job(&words);
    }
    return 0;
}

uint64_t traced_kib(const struct traced_job *job, double cpu_ms)
{
    for (const struct point *to = job->points + 1; to < job->points + job->point_count; to++)
        if (cpu_ms <= to->cpu_ms)
            return to[-1].kib +
                   ((double)to->kib - to[-1].kib) * (cpu_ms - to[-1].cpu_ms) / (to->cpu_ms - to[-1].cpu_ms);
    return job->points[job->point_count - 1].kib;
}

void trace_done(struct trace *trace)
{
    for (size_t i = 0; i < trace->count; i++)
        free(trace->jobs[i].points);
    free(trace->jobs);
}
