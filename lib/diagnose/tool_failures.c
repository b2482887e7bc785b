#include "tool_failures.h"

#include <stdlib.h>

static void failure_done(struct failure *failure)
{
    error_free(failure->error);
    free(failure->target);
}

/* A sure clue comes before a doubtful one, and that before none; then the earlier line. */
static bool comes_before(const struct failure *a, const struct failure *b)
{
    if (!a->error || !b->error)
        return a->error != NULL;
    return a->error->doubtful != b->error->doubtful ? b->error->doubtful : a->error->line < b->error->line;
}

bool failure_repeats(const struct failure *a, const struct failure *b)
{
    return a->error && b->error && says_the_same(a->error->message.data, b->error->message.data, true);
}

static void remove_failure(struct tool_failures *tool, size_t at)
{
    failure_done(&tool->failures[at]);
    tool->count--;
    for (; at + 1 < FAILURES_MAX; at++)
        tool->failures[at] = tool->failures[at + 1];
    tool->failures[at] = (struct failure){0};
}

void tool_add_failure(struct tool_failures *tool, struct failure failure)
{
    size_t at = 0;

    for (size_t i = 0; i < tool->count; i++) {
        struct failure *twin = &tool->failures[i];

        if (!failure_repeats(twin, &failure))
            continue;
        twin->error->count = failure.error->count += twin->error->count;
        if (!comes_before(&failure, twin)) {
            failure_done(&failure);
            return;
        }
        remove_failure(tool, i);
        break;
    }
    while (at < tool->count && !comes_before(&failure, &tool->failures[at]))
        at++;
    if (at == FAILURES_MAX) {
        failure_done(&failure);
        return;
    }
    if (tool->count == FAILURES_MAX)
        remove_failure(tool, FAILURES_MAX - 1);
    for (size_t i = tool->count++; i > at; i--)
        tool->failures[i] = tool->failures[i - 1];
    tool->failures[at] = failure;
}

void tool_adopt(struct tool_failures *parent, struct tool_failures child, const char *target)
{
    for (size_t i = 0; i < child.count; i++) {
        if (!child.failures[i].target && *target)
            child.failures[i].target = tb_strdup(target);
        tool_add_failure(parent, child.failures[i]);
    }
    if (child.wrapped == ROLE_FINAL)
        parent->wrapped = ROLE_FINAL;
}

void tool_waits(struct tool_failures *make)
{
    /* One make says so once. This is a second, and no sibling of the first, whose failure was therefore tolerated. */
    bool second = make->waiting && !make->generated && (make->level == 0 || make->jobs_ended);

    while (second && make->count > 1 && make->failures[make->count - 1].error)
        remove_failure(make, 0);
    make->waiting = true;
}

void tool_exits(struct tool_failures *tool, uint64_t work)
{
    tool->waiting = false;
    tool->work = work;
}

bool tool_has_cause(const struct tool_failures *tool)
{
    return tool->failures[0].error && !tool->failures[0].error->doubtful;
}

bool tool_is_unfinished(const struct tool_failures *tool)
{
    return tool->waiting || (tool->generated && tool->level > 0);
}

bool tool_was_tolerated(const struct tool_failures *tool, uint64_t work)
{
    bool unfinished = tool_is_unfinished(tool);
    bool bound_to_fail = unfinished && (tool->generated || tool->tool_kind == TOOL_NINJA);

    if (tool->wrapped == ROLE_FINAL || (bound_to_fail && tool->wrapped == ROLE_NONE))
        return false;
    return work - tool->work >= (unfinished || tool->wrapped == ROLE_VERDICT ? WORK_SUCCESS : WORK_STEP);
}

void tool_done(struct tool_failures *tool)
{
    while (tool->count > 0)
        remove_failure(tool, tool->count - 1);
}
