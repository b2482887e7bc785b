/* stats.h: the figures of a run, for its report, in a fixed amount of memory. Pure. */
#ifndef TBUILD_SUPERVISE_STATS_H
#define TBUILD_SUPERVISE_STATS_H

#include "tbuild/governor.h"

enum { TB_STATS_STEPS = 480, TB_STATS_RANKS = 20 };
enum { TB_SERIES_MEMORY, TB_SERIES_CAPACITY, TB_SERIES_RUNNING, TB_SERIES_HELD, TB_SERIES_EVICTIONS, TB_SERIES_COUNT };

struct tb_stats_job {
    char file[256];
    uint64_t peak_kib, duration_ms;
};

/* Zeroed, it is empty. */
struct tb_stats {
    uint64_t peak_kib;
    unsigned jobs, evictions;
    struct tb_stats_job heaviest[TB_STATS_RANKS], slowest[TB_STATS_RANKS];
    /* When the steps run out, each pair becomes one of twice the length. */
    unsigned halvings;
    size_t step_count;
    uint64_t steps[TB_STATS_STEPS][TB_SERIES_COUNT];
};

void tb_stats_add_sample(struct tb_stats *stats, uint64_t elapsed_ms, uint64_t build_kib,
                         const struct tb_governor_state *state);
void tb_stats_add_job(struct tb_stats *stats, const char *file, uint64_t peak_kib, uint64_t duration_ms);
/* Sets a report's `memory`, `heaviest`, `slowest` and `timeline`. */
void tb_stats_describe(const struct tb_stats *stats, const struct tb_governor_state *state, uint64_t limit_kib,
                       json_t *report);

#endif
