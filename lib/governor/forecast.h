/* forecast.h: how much a job will need at its peak, and when. */
#ifndef TBUILD_GOVERNOR_FORECAST_H
#define TBUILD_GOVERNOR_FORECAST_H

#include "tbuild/governor.h"

enum { TB_FORECAST_HISTORY = 64 };

/* The peaks of the latest jobs, in a ring. */
struct tb_forecast {
    uint64_t peaks_kib[TB_FORECAST_HISTORY];
    size_t count;
};

void tb_forecast_learn(struct tb_forecast *forecast, const struct tb_job *finished);
/* `guess_kib` is for a job of which nothing is known at all. It and the forecast are those of a small file on one
 * thread. */
uint64_t tb_forecast_peak(const struct tb_forecast *forecast, const struct tb_job *job, uint64_t guess_kib);

/* The most that the jobs before `job` in this list will hold together while it runs; or all of them, if it is not in
 * the list. Where durations are remembered that is less than their claims: a job peaks late, and one ends before
 * another. */
uint64_t tb_forecast_older_jobs(const struct tb_job *list, const struct tb_job *job);

#endif
