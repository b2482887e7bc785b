#include "tool_failures.h"

#include <string.h>

static void failure_done(struct failure *failure)
{
    error_free(failure->error);
    free(failure->target);
}

/* A sure error comes before a doubtful one, and that before none; then the earlier line. */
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
    memmove(&tool->failures[at], &tool->failures[at + 1], (tool->count - at) * sizeof *tool->failures);
    tool->failures[tool->count] = (struct failure){0};
}

/* Of the failure and one that it repeats, the better gets both counts. Returns false when that is the old one. */
static bool merge_repeat(struct tool_failures *tool, const struct failure *failure)
{
    for (size_t i = 0; i < tool->count; i++) {
        struct failure *old = &tool->failures[i];

        if (!failure_repeats(old, failure))
            continue;
        old->error->count = failure->error->count += old->error->count;
        if (!comes_before(failure, old))
            return false;
        remove_failure(tool, i);
        break;
    }
    return true;
}

void tool_add_failure(struct tool_failures *tool, struct failure failure)
{
    bool wanted = merge_repeat(tool, &failure);
    size_t at = 0;

    while (at < tool->count && !comes_before(&failure, &tool->failures[at]))
        at++;
    if (!wanted || at == FAILURES_MAX) {
        failure_done(&failure);
        return;
    }
    if (tool->count == FAILURES_MAX)
        remove_failure(tool, FAILURES_MAX - 1);
    memmove(&tool->failures[at + 1], &tool->failures[at], (tool->count++ - at) * sizeof failure);
    tool->failures[at] = failure;
}

void tool_adopt(struct tool_failures *parent, struct tool_failures child, const char *target)
{
    for (size_t i = 0; i < child.count; i++) {
        if (!child.failures[i].target && *target)
            child.failures[i].target = tb_strdup(target);
        tool_add_failure(parent, child.failures[i]);
    }
    if (child.wrapped == TB_CONTROL_BUILD_FAILED)
        parent->wrapped = TB_CONTROL_BUILD_FAILED;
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
    bool bound_to_fail = unfinished && (tool->generated || tool->kind == TOOL_NINJA);

    if (tool->wrapped == TB_CONTROL_BUILD_FAILED || (bound_to_fail && tool->wrapped == TB_CONTROL_NONE))
        return false;
    return work - tool->work >= (unfinished || tool->wrapped == TB_CONTROL_JOB_FAILED ? WORK_SUCCESS : WORK_STEP);
}

void tool_done(struct tool_failures *tool)
{
    while (tool->count > 0)
        remove_failure(tool, tool->count - 1);
}
