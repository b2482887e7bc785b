#include "tool_failures.h"

#include <stdlib.h>

static void failure_done(struct failure *failure)
{
    clue_free(failure->clue);
    free(failure->target);
}

/* A sure clue comes before a doubtful one, and that before none; then the earlier line. */
static bool comes_before(const struct failure *a, const struct failure *b)
{
    if (!a->clue || !b->clue)
        return a->clue != NULL;
    return a->clue->doubtful != b->clue->doubtful ? b->clue->doubtful : a->clue->line < b->clue->line;
}

bool failure_repeats(const struct failure *a, const struct failure *b)
{
    return a->clue && b->clue && says_the_same(a->clue->message.data, b->clue->message.data, true);
}

static void remove_failure(struct reporter *reporter, size_t at)
{
    failure_done(&reporter->failures[at]);
    reporter->count--;
    for (; at + 1 < FAILURES_MAX; at++)
        reporter->failures[at] = reporter->failures[at + 1];
    reporter->failures[at] = (struct failure){0};
}

void reporter_add(struct reporter *reporter, struct failure failure)
{
    size_t at = 0;

    for (size_t i = 0; i < reporter->count; i++) {
        struct failure *twin = &reporter->failures[i];

        if (!failure_repeats(twin, &failure))
            continue;
        twin->clue->count = failure.clue->count += twin->clue->count;
        if (!comes_before(&failure, twin)) {
            failure_done(&failure);
            return;
        }
        remove_failure(reporter, i);
        break;
    }
    while (at < reporter->count && !comes_before(&failure, &reporter->failures[at]))
        at++;
    if (at == FAILURES_MAX) {
        failure_done(&failure);
        return;
    }
    if (reporter->count == FAILURES_MAX)
        remove_failure(reporter, FAILURES_MAX - 1);
    for (size_t i = reporter->count++; i > at; i--)
        reporter->failures[i] = reporter->failures[i - 1];
    reporter->failures[at] = failure;
}

void reporter_adopt(struct reporter *parent, struct reporter child, const char *target)
{
    for (size_t i = 0; i < child.count; i++) {
        if (!child.failures[i].target && *target)
            child.failures[i].target = tb_strdup(target);
        reporter_add(parent, child.failures[i]);
    }
    if (child.wrapped == ROLE_FINAL)
        parent->wrapped = ROLE_FINAL;
}

void reporter_waits(struct reporter *make)
{
    /* One make says so once. This is a second, and no sibling of the first, whose failure was therefore tolerated. */
    bool second = make->waiting && !make->generated && (make->level == 0 || make->jobs_ended);

    while (second && make->count > 1 && make->failures[make->count - 1].clue)
        remove_failure(make, 0);
    make->waiting = true;
}

void reporter_exits(struct reporter *reporter, uint64_t work)
{
    reporter->waiting = false;
    reporter->work = work;
}

bool reporter_has_cause(const struct reporter *reporter)
{
    return reporter->failures[0].clue && !reporter->failures[0].clue->doubtful;
}

bool reporter_is_unfinished(const struct reporter *reporter)
{
    return reporter->waiting || (reporter->generated && reporter->level > 0);
}

bool reporter_is_left_behind(const struct reporter *reporter, uint64_t work)
{
    bool unfinished = reporter_is_unfinished(reporter);
    bool bound_to_fail = unfinished && (reporter->generated || reporter->tool == TOOL_NINJA);

    if (reporter->wrapped == ROLE_FINAL || (bound_to_fail && reporter->wrapped == ROLE_NONE))
        return false;
    return work - reporter->work >= (unfinished || reporter->wrapped == ROLE_VERDICT ? WORK_SUCCESS : WORK_STEP);
}

void reporter_done(struct reporter *reporter)
{
    while (reporter->count > 0)
        remove_failure(reporter, reporter->count - 1);
}
