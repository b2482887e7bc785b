#include "forecast.h"

/* Heavy jobs come in runs, so the last few neighbours say most. */
static const double weight_of_previous = 0.85;

static const uint64_t unknown_ms = UINT64_MAX;

/* Most of a compiler's memory goes on headers, but generated sources are large enough to double it, and more. */
enum { DOUBLING_SOURCE_KIB = 500, LARGEST_SOURCE_KIB = 2000 };

/* torch/extension.h of torch 2.16 takes g++ 2 GiB with the -g that Python passes, and nvcc 3. */
enum { TORCH_HEADERS_KIB = 2 << 20, TORCH_HEADERS_NVCC_KIB = 3 << 20 };

/* How many times as much a job needs as a small file of its kind on one thread. */
static double scale_of(const struct tb_job *job)
{
    return TB_MAX(job->threads, 1) * (1 + (double)TB_MIN(job->source_kib, LARGEST_SOURCE_KIB) / DOUBLING_SOURCE_KIB);
}

/* A later stage is measured against the job's own first, which has shown how heavy the file is. */
static double unit_of(const struct tb_job *job)
{
    return job->course.stage == TB_STAGE_FIRST ? scale_of(job) : job->course.first_kib;
}

uint64_t tb_job_usual_kib(bool is_nvcc, bool includes_torch, uint64_t shipped_kib)
{
    if (!is_nvcc)
        return includes_torch ? TORCH_HEADERS_KIB : 0;
    return TB_MAX(shipped_kib, includes_torch ? TORCH_HEADERS_NVCC_KIB : 0);
}

uint64_t tb_job_shown_kib(const struct tb_job *job)
{
    return (job->course.first_kib ?: job->peak_kib) / scale_of(job);
}

static void add_sample(struct tb_forecast *forecast, const struct tb_job *job, uint64_t kib)
{
    struct tb_samples *samples = &forecast->stages[job->course.stage];

    if (job->course.stage == TB_STAGE_TAIL) /* beyond that it was no tail, and its share says nothing of others' */
        kib = TB_MIN(kib, job->course.first_kib);
    samples->items[samples->count++ % TB_FORECAST_HISTORY] = (struct tb_sample){job->kind, kib / unit_of(job)};
}

void tb_forecast_learn(struct tb_forecast *forecast, const struct tb_job *finished)
{
    bool is_first = finished->course.stage == TB_STAGE_FIRST;

    add_sample(forecast, finished, is_first ? finished->peak_kib : finished->course.stage_kib);
}

/* These run before cicc or after it, by nvcc's release and options. */
static bool works_for_host(const struct tb_job *job)
{
    return tb_is_one_of(job->program, "cc1plus cudafe++");
}

/* One that holds next to nothing is only between two programs, or about to exit. Where its programs are not known, one
 * that never came near its claim may still have its peak to come. */
static bool has_fallen(const struct tb_job *job)
{
    uint64_t crest_kib = job->course.crest_kib;

    return job->rss_kib < crest_kib / 2 && job->rss_kib > crest_kib / 32 &&
           (job->course.has_run_cicc || crest_kib >= job->claim_kib * 3 / 4);
}

/* Only a compile that can be evicted gives up its claim, since it may be wrong to. nvcc's threads are each in a stage
 * of their own. */
static enum tb_stage find_stage(const struct tb_job *job)
{
    enum tb_stage stage = job->course.stage;

    if (!job->restartable || job->state == TB_JOB_LEAVING || job->threads > 1 || job->class == TB_CLASS_LINK)
        return stage;
    if (job->course.has_run_cicc && works_for_host(job))
        return TB_STAGE_HOST;
    if (job->course.has_run_cicc && tb_equal(job->program, "ptxas"))
        return TB_STAGE_PTXAS;
    if (stage == TB_STAGE_PTXAS || stage == TB_STAGE_HOST)
        return tb_equal(job->program, "cicc") ? TB_STAGE_NEXT_ARCH : stage;
    return has_fallen(job) ? TB_STAGE_TAIL : stage;
}

bool tb_forecast_follow(struct tb_forecast *forecast, struct tb_job *job, bool may_be_swapping)
{
    struct tb_course *course = &job->course;

    course->highest_kib = TB_MAX(course->highest_kib, job->rss_kib);
    course->has_run_cicc |= tb_equal(job->program, "cicc");
    /* Memory that goes to swap has not been given back. */
    course->crest_kib = works_for_host(job) ? 0 : TB_MAX(may_be_swapping ? 0 : course->crest_kib, job->rss_kib);

    enum tb_stage stage = find_stage(job);
    bool is_new = stage != course->stage;
    if (is_new) {
        add_sample(forecast, job, course->stage_kib);
        course->first_kib = course->first_kib ?: TB_MAX(course->highest_kib, 1);
        course->stage = stage;
        course->crest_kib = 0;
    }
    if (is_new || job->growing)
        course->peaked_ms = job->worked_ms;
    /* cicc's memory falls in steps, with small rises between them. */
    course->is_falling = is_new || (course->is_falling && job->rss_kib <= course->stage_kib + course->stage_kib / 8);
    if (is_new || (course->is_falling ? job->rss_kib < course->stage_kib : job->rss_kib > course->stage_kib))
        course->stage_kib = job->rss_kib;
    return is_new;
}

static bool has_sibling(const struct tb_samples *samples, const struct tb_job *job)
{
    for (size_t i = 0; i < TB_MIN(samples->count, TB_FORECAST_HISTORY); i++)
        if (samples->items[i].kind == job->kind)
            return true;
    return false;
}

/* The mean of the samples that grew past this size, or 0 if none did. `kind` is NULL for those of any. */
static double mean_above(const struct tb_samples *samples, const uint64_t *kind, double size)
{
    double sum = 0, weights = 0, weight = 1;

    for (size_t age = 1; age <= TB_MIN(samples->count, TB_FORECAST_HISTORY); age++) {
        const struct tb_sample *sample = &samples->items[(samples->count - age) % TB_FORECAST_HISTORY];

        if (kind && sample->kind != *kind)
            continue;
        if (sample->size > size) {
            sum += weight * sample->size;
            weights += weight;
        }
        weight *= weight_of_previous;
    }
    return weights > 0 ? sum / weights : 0;
}

static bool has_levelled_off(const struct tb_job *job)
{
    return job->rss_kib > 0 && job->worked_ms - job->course.peaked_ms > TB_MAX(job->course.peaked_ms / 4, 1000);
}

/* Where no sibling has been through the stage. flash-attn's tails hold under a third of its front ends. */
static uint64_t guess_for_stage(const struct tb_job *job, uint64_t guess_kib)
{
    if (job->course.stage == TB_STAGE_FIRST)
        return (job->usual_kib ?: guess_kib) * scale_of(job);
    return job->course.first_kib / (job->course.stage == TB_STAGE_NEXT_ARCH ? 1 : 3);
}

uint64_t tb_forecast_peak(const struct tb_forecast *forecast, const struct tb_job *job, uint64_t guess_kib)
{
    const struct tb_samples *samples = &forecast->stages[job->course.stage];
    bool is_first = job->course.stage == TB_STAGE_FIRST;
    uint64_t seen_kib = is_first ? TB_MAX(job->peak_kib, job->reached_kib) : job->course.stage_kib;

    /* Past that margin, the source has changed and the memory of it is worthless. */
    if (is_first && job->remembered_kib > 0 && seen_kib <= job->remembered_kib + job->remembered_kib / 8)
        return TB_MAX(job->remembered_kib, seen_kib);
    /* A peak that an earlier run reached, and that the front end has not, is ptxas's. */
    uint64_t earlier_kib = TB_MAX(job->remembered_kib, TB_MAX(job->reached_kib, job->peak_kib));
    if (job->course.stage == TB_STAGE_PTXAS && earlier_kib > job->course.highest_kib + job->course.highest_kib / 8)
        return earlier_kib;
    /* A later stage gives memory back slowly, and for minutes where cicc optimises. */
    if (has_levelled_off(job))
        return is_first ? seen_kib : job->rss_kib;

    /* What is usual for its kind says more than jobs of other kinds do. */
    bool knows_kind = has_sibling(samples, job), is_guessed = !knows_kind && (samples->count == 0 || job->usual_kib);
    double unit = unit_of(job);
    uint64_t mean_kib = is_guessed ? 0 : mean_above(samples, knows_kind ? &job->kind : NULL, seen_kib / unit) * unit;
    guess_kib = guess_for_stage(job, guess_kib);
    if (mean_kib == 0)
        return TB_MAX(seen_kib + seen_kib / (job->restartable ? 4 : 2), knows_kind ? 0 : guess_kib);
    /* A job must earn a large claim by growing, or the end of a heavy run would hold back the light jobs after it. nvcc
     * stays small while it preprocesses, and so would earn its claim too late. */
    return TB_MAX(job->threads > 0 ? mean_kib : TB_MIN(mean_kib, TB_MAX(2 * seen_kib, guess_kib)), seen_kib);
}

static bool runs_as_remembered(const struct tb_job *job)
{
    return job->remembered_ms > 0 && job->state != TB_JOB_PAUSED && job->reruns == 0 &&
           job->claim_kib <= job->remembered_kib + job->remembered_kib / 8 && job->worked_ms < 2 * job->remembered_ms;
}

static uint64_t time_left_ms(const struct tb_job *job)
{
    if (!runs_as_remembered(job))
        return unknown_ms;
    return TB_MAX(tb_saturating_sub(job->remembered_ms, job->worked_ms), job->remembered_ms / 8);
}

/* A job goes on growing as it has, and at least quickly enough to peak after two thirds of its time. nvcc peaks
 * far sooner. */
static uint64_t size_after(const struct tb_job *job, uint64_t span_ms)
{
    if (job->state == TB_JOB_LEAVING || span_ms > time_left_ms(job))
        return 0;
    if (!runs_as_remembered(job) || job->threads > 0)
        return job->claim_kib;
    uint64_t kib_per_ms = TB_MAX(job->rss_kib / (job->worked_ms + 100), job->claim_kib * 3 / 2 / job->remembered_ms);
    return TB_MIN(job->rss_kib + (kib_per_ms + 1) * span_ms, job->claim_kib);
}

/* Jobs only grow, so their sum peaks just before one of them ends. */
uint64_t tb_forecast_older_jobs(const struct tb_job *list, const struct tb_job *job)
{
    uint64_t most_kib = 0;

    for (const struct tb_job *ending = list; ending && ending != job; ending = ending->next) {
        uint64_t span_ms = TB_MIN(time_left_ms(ending), time_left_ms(job)), sum_kib = 0;

        for (const struct tb_job *older = list; older && older != job; older = older->next)
            sum_kib += size_after(older, span_ms);
        most_kib = TB_MAX(most_kib, sum_kib);
    }
    return most_kib;
}

uint64_t tb_job_weight_ms(uint64_t duration_ms, uint64_t peak_kib, uint64_t fair_share_kib)
{
    return fair_share_kib > 0 && peak_kib > fair_share_kib ? duration_ms * peak_kib / fair_share_kib : duration_ms;
}
