#include "stats.h"

#include <stdio.h>
#include <string.h>

static const char *const series_names[TB_SERIES_COUNT] = {"memory_kib", "capacity_kib", "running", "held", "evictions"};

static uint64_t step_ms(const struct tb_stats *stats)
{
    return 1000ULL << stats->halvings;
}

/* A step shows the most of everything, and the sum of its evictions. */
static void merge(uint64_t into[TB_SERIES_COUNT], const uint64_t from[TB_SERIES_COUNT])
{
    for (int i = 0; i < TB_SERIES_COUNT; i++)
        into[i] = i == TB_SERIES_EVICTIONS ? into[i] + from[i] : TB_MAX(into[i], from[i]);
}

static void halve(struct tb_stats *stats)
{
    for (size_t i = 0; i < stats->step_count; i++) {
        if (i % 2 == 0)
            memmove(stats->steps[i / 2], stats->steps[i], sizeof stats->steps[i]);
        else
            merge(stats->steps[i / 2], stats->steps[i]);
    }
    stats->step_count = (stats->step_count + 1) / 2;
    stats->halvings++;
}

void tb_stats_add_sample(struct tb_stats *stats, uint64_t elapsed_ms, uint64_t build_kib,
                         const struct tb_governor_state *state)
{
    uint64_t sample[TB_SERIES_COUNT] = {
        [TB_SERIES_MEMORY] = build_kib,
        [TB_SERIES_CAPACITY] = state->budget_kib,
        [TB_SERIES_RUNNING] = state->running,
        [TB_SERIES_HELD] = state->held,
    };

    while (elapsed_ms / step_ms(stats) >= TB_STATS_STEPS)
        halve(stats);
    size_t at = elapsed_ms / step_ms(stats);
    for (; stats->step_count <= at; stats->step_count++)
        memcpy(stats->steps[stats->step_count], sample, sizeof sample);
    sample[TB_SERIES_EVICTIONS] = state->evictions - stats->evictions;
    merge(stats->steps[at], sample);
    stats->evictions = state->evictions;
    stats->peak_kib = TB_MAX(stats->peak_kib, build_kib);
}

static void rank(struct tb_stats_job ranks[TB_STATS_RANKS], const struct tb_stats_job *job, bool by_peak)
{
    for (size_t at = 0; at < TB_STATS_RANKS; at++) {
        if (by_peak ? job->peak_kib > ranks[at].peak_kib : job->duration_ms > ranks[at].duration_ms) {
            memmove(&ranks[at + 1], &ranks[at], (TB_STATS_RANKS - at - 1) * sizeof *job);
            ranks[at] = *job;
            return;
        }
    }
}

void tb_stats_add_job(struct tb_stats *stats, const char *file, uint64_t peak_kib, uint64_t duration_ms)
{
    struct tb_stats_job job = {.peak_kib = peak_kib, .duration_ms = duration_ms};

    snprintf(job.file, sizeof job.file, "%s", file);
    rank(stats->heaviest, &job, true);
    rank(stats->slowest, &job, false);
    stats->peak_kib = TB_MAX(stats->peak_kib, peak_kib); /* it may have come between two samples */
    stats->jobs++;
}

static json_t *describe_ranks(const struct tb_stats_job ranks[TB_STATS_RANKS])
{
    json_t *jobs = json_array();

    for (size_t i = 0; i < TB_STATS_RANKS && *ranks[i].file; i++)
        json_array_append_new(jobs, json_pack("{so sI sf}", "file", tb_json_text(ranks[i].file), "peak_kib",
                                              (json_int_t)ranks[i].peak_kib, "seconds", ranks[i].duration_ms / 1e3));
    return jobs;
}

static json_t *describe_timeline(const struct tb_stats *stats)
{
    json_t *timeline = json_pack("{sI}", "step_seconds", (json_int_t)step_ms(stats) / 1000);

    for (int series = 0; series < TB_SERIES_COUNT; series++) {
        json_t *values = json_array();

        for (size_t i = 0; i < stats->step_count; i++)
            json_array_append_new(values, json_integer(stats->steps[i][series]));
        json_object_set_new(timeline, series_names[series], values);
    }
    return timeline;
}

void tb_stats_describe(const struct tb_stats *stats, const struct tb_governor_state *state, uint64_t limit_kib,
                       json_t *report)
{
    json_t *memory = json_object();

    json_object_set_new(memory, "peak_kib", json_integer(stats->peak_kib));
    json_object_set_new(memory, "limit_kib", limit_kib > 0 ? json_integer(limit_kib) : json_null());
    json_object_set_new(memory, "jobs", json_integer(stats->jobs));
    json_object_set_new(memory, "held_seconds", json_real(state->held_ms / 1e3));
    json_object_set_new(memory, "evictions", json_integer(state->evictions));
    json_object_set_new(memory, "lost_seconds", json_real(state->lost_ms / 1e3));
    json_object_set_new(memory, "pauses", json_integer(state->pauses));
    json_object_set_new(memory, "reruns", json_integer(state->reruns));
    json_object_set_new(report, "memory", memory);
    json_object_set_new(report, "heaviest", describe_ranks(stats->heaviest));
    json_object_set_new(report, "slowest", describe_ranks(stats->slowest));
    json_object_set_new(report, "timeline", describe_timeline(stats));
}
