#include "ending.h"
#include "tbuild/gate.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

enum {
    TOOL_GRACE_MS = 1000, /* a build tool always gets this long to remove outputs */
    KILL_PATIENCE_MS = 5000,
    MOST_GRACES = 3, /* each level of a tree may use one up; after so many, the rest get none */
};

struct tb_member {
    struct tb_process process;
    int parent; /* as first seen: an orphan keeps its place */
    enum { FROZEN, TERMINATED, KILLED, GONE } stage;
    uint64_t signalled_ms;
    bool is_tool, has_descendants, has_tool_below;
};

static int find_member(const struct tb_ending *ending, const struct tb_process *process)
{
    for (size_t i = 0; i < ending->count; i++)
        if (tb_process_is(&ending->members[i].process, process))
            return i;
    return -1;
}

static bool starts_a_branch(const struct tb_ending *ending, const struct tb_process *process)
{
    return ending->root == 0 || (ending->with_root ? process->pid : process->parent) == ending->root;
}

static bool is_spared(const struct tb_ending *ending, const struct tb_process *process)
{
    return ending->root != 0 && process->parent == ending->root && process->start_ticks <= ending->after_ticks;
}

/* A newcomer is frozen, so that it cannot fork a child that we would never see. The child of a process that is
 * already cleaning up is part of that clean-up, and shares its deadline. Returns whether it was frozen. */
static bool enlist(struct tb_ending *ending, const struct tb_process *process, int parent, tb_send_signal *send)
{
    struct tb_member member = {.process = *process, .parent = parent, .is_tool = tb_is_build_tool(process->name)};

    if (parent >= 0 && ending->members[parent].stage == TERMINATED) {
        member.stage = TERMINATED;
        member.signalled_ms = ending->members[parent].signalled_ms;
    } else if (send(process, SIGSTOP) == -EPERM) {
        member.stage = GONE; /* as far as we are concerned: it is another user's */
    }
    ending->members = tb_resize(ending->members, ending->count + 1, sizeof member);
    ending->members[ending->count++] = member;
    return member.stage == FROZEN;
}

bool tb_ending_freeze(struct tb_ending *ending, const struct tb_tree *tree, tb_send_signal *send)
{
    bool froze = false;

    for (size_t i = 0; i < tree->count; i++) {
        const struct tb_process *process = &tree->items[i];

        if (find_member(ending, process) >= 0 || is_spared(ending, process))
            continue;
        int parent = process->parent_index < 0 ? -1 : find_member(ending, &tree->items[process->parent_index]);
        if (parent >= 0 || starts_a_branch(ending, process))
            froze |= enlist(ending, process, parent, send);
    }
    return froze;
}

/* Returns whether any member is left. Parents come before their children, so one pass backwards sums up each branch. */
static bool take_stock(struct tb_ending *ending, const struct tb_tree *tree)
{
    bool any = false;

    for (size_t i = 0; i < ending->count; i++)
        ending->members[i].has_descendants = ending->members[i].has_tool_below = false;
    for (size_t i = ending->count; i-- > 0;) {
        struct tb_member *member = &ending->members[i];

        if (!tb_tree_holds(tree, &member->process))
            member->stage = GONE;
        bool lives = member->stage != GONE;
        any |= lives;
        if (member->parent >= 0) {
            ending->members[member->parent].has_descendants |= lives || member->has_descendants;
            ending->members[member->parent].has_tool_below |= (lives && member->is_tool) || member->has_tool_below;
        }
    }
    return any;
}

/* A build tool goes after its jobs, so that they cannot write what it has just removed. What runs it goes later still,
 * and so does what runs beside it: in `make | tee`, make would die of SIGPIPE before it had removed anything. */
static bool must_wait(const struct tb_ending *ending, const struct tb_member *member)
{
    if (member->has_tool_below || (member->is_tool && member->has_descendants))
        return true;
    for (int at = member->parent; at >= 0 && !member->is_tool; at = ending->members[at].parent) {
        if (ending->members[at].is_tool)
            return false;
        if (ending->members[at].has_tool_below)
            return true;
    }
    return false;
}

static void escalate(const struct tb_ending *ending, struct tb_member *member, uint64_t now_ms, tb_send_signal *send)
{
    uint64_t grace_ms = now_ms - ending->began_ms < MOST_GRACES * ending->grace_ms ? ending->grace_ms : 0;
    uint64_t waited_ms = now_ms - member->signalled_ms;

    if (member->stage == TERMINATED && waited_ms >= TB_MAX(grace_ms, member->is_tool ? TOOL_GRACE_MS : 0)) {
        send(&member->process, SIGKILL);
        member->stage = KILLED;
        member->signalled_ms = now_ms;
    } else if (member->stage == KILLED && waited_ms >= KILL_PATIENCE_MS) {
        member->stage = GONE; /* stuck in the kernel */
    }
}

enum tb_ending_progress tb_ending_step(struct tb_ending *ending, const struct tb_tree *tree, uint64_t now_ms,
                                       tb_send_signal *send)
{
    bool froze = tb_ending_freeze(ending, tree, send);

    if (!take_stock(ending, tree))
        return TB_ENDING_OVER;
    if (froze)
        return TB_ENDING_FREEZING;
    /* Parents first: a driver that has its own SIGTERM does not report the death of its compiler. */
    for (size_t i = 0; i < ending->count; i++) {
        struct tb_member *member = &ending->members[i];

        if (member->stage != FROZEN) {
            escalate(ending, member, now_ms, send);
        } else if (!must_wait(ending, member)) {
            send(&member->process, SIGTERM);
            send(&member->process, SIGCONT);
            member->stage = TERMINATED;
            member->signalled_ms = now_ms;
        }
    }
    return TB_ENDING_WAITING;
}

bool tb_ending_includes(const struct tb_ending *ending, const struct tb_process *process)
{
    return find_member(ending, process) >= 0;
}

void tb_ending_done(struct tb_ending *ending)
{
    free(ending->members);
    *ending = (struct tb_ending){0};
}
