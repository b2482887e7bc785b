#include "find_tool.h"
#include "tbuild/gate.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void tb_gated_tools_add(struct tb_gated_tools *tools, pid_t pid)
{
    size_t living = 0;

    for (size_t i = 0; i < tools->count; i++)
        if (kill(tools->pids[i], 0) == 0 || errno != ESRCH)
            tools->pids[living++] = tools->pids[i];
    tools->pids = tb_resize(tools->pids, living + 1, sizeof pid);
    tools->pids[living] = pid;
    tools->count = living + 1;
}

void tb_gated_tools_done(struct tb_gated_tools *tools)
{
    free(tools->pids);
    *tools = (struct tb_gated_tools){0};
}

static bool is_gated(const struct tb_gated_tools *gated, pid_t pid)
{
    for (size_t i = 0; i < gated->count; i++)
        if (gated->pids[i] == pid)
            return true;
    return false;
}

static bool has_in_heap(pid_t pid, const char *text)
{
    struct tb_heap heap;

    if (tb_heap_open(pid, &heap) < 0)
        return false;
    bool found = tb_heap_holds(&heap, text, strlen(text) + 1);
    tb_heap_close(&heap);
    return found;
}

/* "make[1]" names a level, not a process: the make that spoke may have gone, leaving a healthy sibling. But make
 * formats each message in one buffer, where the last of them stays, so that make still has the line in its heap. */
int tb_find_dying_make(const struct tb_tree *tree, const struct tb_gated_tools *gated, const char *waiting_line)
{
    TB_WITH_BUILD_RIGHTS;
    TB_AUTO_FREE char *message = tb_format("%s\n", waiting_line);
    int found = -1;

    for (size_t i = 0; i < tree->count && found < 0; i++)
        if (tb_program_named(tree->items[i].name) == TB_PROGRAM_MAKE && !is_gated(gated, tree->items[i].pid) &&
            has_in_heap(tree->items[i].pid, message))
            found = i;
    return found;
}

static bool builds(pid_t ninja, const char *target)
{
    char *path = tb_format("/proc/%d/cwd/build.ninja", (int)ninja), line[4096];
    size_t length = strcspn(target, " ");
    FILE *manifest = fopen(path, "re");
    bool found = false;

    while (manifest && !found && fgets(line, sizeof line, manifest)) {
        const char *output = tb_after(line, "build ");

        found = output && strncmp(output, target, length) == 0 && (output[length] == ':' || output[length] == ' ');
    }
    if (manifest)
        fclose(manifest);
    free(path);
    return found;
}

static bool keeps_going(pid_t ninja)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv arguments = {0};

    tb_process_words(ninja, "cmdline", &arguments);
    return arguments.count == 0 || tb_ninja_keeps_going(arguments.items);
}

/* The caller has seen no "build stopped" since, so that ninja still runs. It is the only one with that target. */
int tb_find_failed_ninja(const struct tb_tree *tree, const struct tb_gated_tools *gated, const char *target,
                         uint64_t line_age_ms)
{
    TB_WITH_BUILD_RIGHTS;
    int found = -1;

    for (size_t i = 0; i < tree->count; i++) {
        if (tb_program_named(tree->items[i].name) != TB_PROGRAM_NINJA || !builds(tree->items[i].pid, target))
            continue;
        if (found >= 0)
            return -1;
        found = i;
    }
    if (found < 0)
        return -1;
    const struct tb_process *ninja = &tree->items[found];
    bool failed = tb_process_age_ms(ninja) >= line_age_ms && !is_gated(gated, ninja->pid) && !keeps_going(ninja->pid);
    return failed ? found : -1;
}

static bool shares_make_level(pid_t parent, pid_t child)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv outer = {0}, inner = {0};

    tb_process_words(parent, "environ", &outer);
    tb_process_words(child, "environ", &inner);
    return tb_equal(tb_vars_get(&outer, "MAKELEVEL"), tb_vars_get(&inner, "MAKELEVEL"));
}

/* make gives its jobs the next MAKELEVEL, and ninja gives each a process group. */
uint64_t tb_last_inherited_ticks(const struct tb_tree *tree, int tool)
{
    TB_WITH_BUILD_RIGHTS;
    const struct tb_process *parent = &tree->items[tool];
    bool is_make = tb_program_named(parent->name) == TB_PROGRAM_MAKE;
    uint64_t ticks = 0;

    for (size_t i = 0; i < tree->count; i++) {
        const struct tb_process *child = &tree->items[i];

        if (child->parent_index != tool)
            continue;
        if (is_make ? shares_make_level(parent->pid, child->pid) : getpgid(child->pid) != child->pid)
            ticks = TB_MAX(ticks, child->start_ticks);
    }
    return ticks;
}
