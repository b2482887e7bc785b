#include "errors.h"

#include <stdlib.h>
#include <string.h>

void errors_remove(struct errors *errors, struct error *error)
{
    size_t kept = 0;

    for (size_t i = 0; i < errors->count; i++)
        if (errors->items[i] != error)
            errors->items[kept++] = errors->items[i];
    errors->count = kept;
    if (errors->open == error)
        errors->open = NULL;
}

static void forget(struct errors *errors, struct error *error)
{
    errors_remove(errors, error);
    error_free(error);
}

struct error *errors_latest(const struct errors *errors)
{
    struct error *latest = errors->count > 0 ? errors->items[errors->count - 1] : NULL;

    return latest && latest->line > errors->settled_line ? latest : NULL;
}

/* The clue of the same job as a new line, or NULL. */
static struct error *find_of_same_job(const struct errors *errors, const char *unit, enum role role)
{
    for (size_t i = errors->count; i-- > 0 && errors->items[i]->group == errors->group;) {
        struct error *error = errors->items[i];
        bool may_be_another_job = role_rank(role) == ROLE_ROOT && error->unit;

        if (unit ? tb_equal(unit, error->unit) : !may_be_another_job)
            return error;
    }
    return NULL;
}

/* The start of the present burst is worth more than its end, and more than any earlier burst. */
static bool make_room(struct errors *errors)
{
    if (errors->count == ERRORS_MAX && errors->items[0]->group != errors->group)
        forget(errors, errors->items[0]);
    return errors->count < ERRORS_MAX;
}

struct error *errors_offer(struct errors *errors, const struct line_history *history, const char *text, enum role role,
                           enum origin origin, uint64_t work)
{
    char *unit = origin == ORIGIN_LINE ? unit_of_latest(history) : NULL;
    struct error *earlier = origin == ORIGIN_CMAKE ? NULL : find_of_same_job(errors, unit, role);

    if (earlier && error_rank(earlier) < role_rank(role)) {
        forget(errors, earlier);
        earlier = NULL;
    }
    if (earlier || !make_room(errors)) {
        if (earlier) {
            earlier->count += says_the_same(earlier->text, text, false);
            earlier->last_line = role >= ROLE_LIKELY ? history_at(history, 0)->number : earlier->last_line;
        }
        free(unit);
        return NULL;
    }
    struct error *error = error_new(history, history_at(history, 0), text, role);
    error->origin = origin;
    error->unit = unit;
    error->group = errors->group;
    error->work = work;
    return errors->open = errors->items[errors->count++] = error;
}

void errors_end_group(struct errors *errors, bool for_good)
{
    for (size_t i = 0; for_good && i < errors->count; i++)
        errors->items[i]->group_ended |= errors->items[i]->group == errors->group;
    errors->group++;
    errors->open = NULL;
}

bool error_is_stale(const struct error *error, const char *target, uint64_t work)
{
    bool may_be_its_own = tb_target_is_object(target) && (!error->unit || tb_target_is_made_from(target, error->unit));

    return work - error->work >= WORK_STEP && !may_be_its_own;
}

static struct error *choose_by_name(const struct errors *errors, const char *target)
{
    struct error *best = NULL;

    for (size_t i = 0; i < errors->count; i++) {
        struct error *error = errors->items[i];

        if (error->unit && error_rank(error) >= ROLE_ERROR && tb_target_is_made_from(target, error->unit) &&
            (!best || best->group_ended))
            best = error;
    }
    return best;
}

static bool is_better(const struct error *older, const struct error *newer, const char *target)
{
    if (older->group == newer->group)
        return error_rank(older) >= error_rank(newer);
    if (older->role == ROLE_KILLED && newer->role == ROLE_LIKELY && newer->origin == ORIGIN_LINE)
        return !older->group_ended;
    bool outranks = TB_MIN(error_rank(older), ROLE_ERROR) > error_rank(newer) ||
                    (older->role >= ROLE_COMPILER && error_may_wrap(newer));
    return outranks && !error_is_stale(older, target, newer->work);
}

struct error *errors_choose(const struct errors *errors, const char *target)
{
    struct error *best = choose_by_name(errors, target);

    if (best)
        return best;
    for (size_t i = errors->count; i-- > 0 && errors->items[i]->line > errors->settled_line;)
        if (!best || is_better(errors->items[i], best, target))
            best = errors->items[i];
    return best;
}

void errors_settle(struct errors *errors, uint64_t line)
{
    for (size_t i = errors->count; i-- > 0;)
        if (!errors->items[i]->unit)
            forget(errors, errors->items[i]);
    errors->settled_line = line;
    errors_end_group(errors, false);
}

void errors_clear(struct errors *errors, uint64_t line)
{
    while (errors->count > 0 && errors->items[0]->line <= line)
        forget(errors, errors->items[0]);
    errors->settled_line = line;
    errors_end_group(errors, false);
}
