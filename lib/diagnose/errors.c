#include "errors.h"
#include "source_location.h"

#include <stdlib.h>
#include <string.h>

void suspects_remove(struct suspects *suspects, struct clue *clue)
{
    size_t kept = 0;

    for (size_t i = 0; i < suspects->count; i++)
        if (suspects->clues[i] != clue)
            suspects->clues[kept++] = suspects->clues[i];
    suspects->count = kept;
    if (suspects->listening == clue)
        suspects->listening = NULL;
}

static void forget(struct suspects *suspects, struct clue *clue)
{
    suspects_remove(suspects, clue);
    clue_free(clue);
}

struct clue *suspects_latest(const struct suspects *suspects)
{
    struct clue *latest = suspects->count > 0 ? suspects->clues[suspects->count - 1] : NULL;

    return latest && latest->line > suspects->settled_line ? latest : NULL;
}

/* The clue of the same job as a new line, or NULL. */
static struct clue *find_rival(const struct suspects *suspects, const char *unit, enum role role)
{
    for (size_t i = suspects->count; i-- > 0 && suspects->clues[i]->burst == suspects->burst;) {
        struct clue *clue = suspects->clues[i];
        bool may_be_another_job = role_rank(role) == ROLE_ROOT && clue->unit;

        if (unit ? tb_equal(unit, clue->unit) : !may_be_another_job)
            return clue;
    }
    return NULL;
}

/* The start of the present burst is worth more than its end, and more than any earlier burst. */
static bool make_room(struct suspects *suspects)
{
    if (suspects->count == SUSPECTS_MAX && suspects->clues[0]->burst != suspects->burst)
        forget(suspects, suspects->clues[0]);
    return suspects->count < SUSPECTS_MAX;
}

struct clue *suspects_offer(struct suspects *suspects, const struct recent *recent, const char *text, enum role role,
                            enum origin origin, uint64_t work)
{
    char *unit = origin == ORIGIN_LINE ? unit_of_latest(recent) : NULL;
    struct clue *rival = origin == ORIGIN_CMAKE ? NULL : find_rival(suspects, unit, role);

    if (rival && clue_rank(rival) < role_rank(role)) {
        forget(suspects, rival);
        rival = NULL;
    }
    if (rival || !make_room(suspects)) {
        if (rival) {
            rival->count += says_the_same(rival->text, text, false);
            rival->last_line = role >= ROLE_LIKELY ? recent_at(recent, 0)->number : rival->last_line;
        }
        free(unit);
        return NULL;
    }
    struct clue *clue = clue_new(recent, recent_at(recent, 0), text, role);
    clue->origin = origin;
    clue->unit = unit;
    clue->burst = suspects->burst;
    clue->work = work;
    return suspects->listening = suspects->clues[suspects->count++] = clue;
}

void suspects_end_burst(struct suspects *suspects, bool for_good)
{
    for (size_t i = 0; for_good && i < suspects->count; i++)
        suspects->clues[i]->burst_ended |= suspects->clues[i]->burst == suspects->burst;
    suspects->burst++;
    suspects->listening = NULL;
}

bool clue_is_stale(const struct clue *clue, const char *target, uint64_t work)
{
    bool may_be_its_own = target_is_object(target) && (!clue->unit || target_is_made_from(target, clue->unit));

    return work - clue->work >= WORK_STEP && !may_be_its_own;
}

static struct clue *choose_by_name(const struct suspects *suspects, const char *target)
{
    struct clue *best = NULL;

    for (size_t i = 0; i < suspects->count; i++) {
        struct clue *clue = suspects->clues[i];

        if (clue->unit && clue_rank(clue) >= ROLE_ERROR && target_is_made_from(target, clue->unit) &&
            (!best || best->burst_ended))
            best = clue;
    }
    return best;
}

static bool is_better(const struct clue *older, const struct clue *newer, const char *target)
{
    if (older->burst == newer->burst)
        return clue_rank(older) >= clue_rank(newer);
    if (older->role == ROLE_KILLED && newer->role == ROLE_LIKELY && newer->origin == ORIGIN_LINE)
        return !older->burst_ended;
    bool outranks = TB_MIN(clue_rank(older), ROLE_ERROR) > clue_rank(newer) ||
                    (older->role >= ROLE_COMPILER && clue_may_wrap(newer));
    return outranks && !clue_is_stale(older, target, newer->work);
}

struct clue *suspects_choose(const struct suspects *suspects, const char *target)
{
    struct clue *best = choose_by_name(suspects, target);

    if (best)
        return best;
    for (size_t i = suspects->count; i-- > 0 && suspects->clues[i]->line > suspects->settled_line;)
        if (!best || is_better(suspects->clues[i], best, target))
            best = suspects->clues[i];
    return best;
}

void suspects_settle(struct suspects *suspects, uint64_t line)
{
    for (size_t i = suspects->count; i-- > 0;)
        if (!suspects->clues[i]->unit)
            forget(suspects, suspects->clues[i]);
    suspects->settled_line = line;
    suspects_end_burst(suspects, false);
}

void suspects_clear(struct suspects *suspects, uint64_t line)
{
    while (suspects->count > 0 && suspects->clues[0]->line <= line)
        forget(suspects, suspects->clues[0]);
    suspects->settled_line = line;
    suspects_end_burst(suspects, false);
}
