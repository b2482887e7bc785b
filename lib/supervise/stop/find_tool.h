/* find_tool.h: finds the build tool that printed a failure, where the gate cannot tell. It answers only when certain.
 */
#ifndef TBUILD_SUPERVISE_FIND_TOOL_H
#define TBUILD_SUPERVISE_FIND_TOOL_H

#include "tbuild/sys.h"

/* Tools whose gate has been heard from. They speak for themselves, so their silence means that they are well. */
struct tb_gated_tools {
    pid_t *pids;
    size_t count;
};

void tb_gated_tools_add(struct tb_gated_tools *tools, pid_t pid);
void tb_gated_tools_done(struct tb_gated_tools *tools);

/* Each returns an index in the tree, or -1. */
int tb_find_dying_make(const struct tb_tree *tree, const struct tb_gated_tools *gated, const char *waiting_line);
int tb_find_failed_ninja(const struct tb_tree *tree, const struct tb_gated_tools *gated, const char *target,
                         uint64_t line_age_ms);
/* When the last child started that the tool has inherited through exec, as `make > >(tee log)` has; or 0. */
uint64_t tb_last_inherited_ticks(const struct tb_tree *tree, int tool);

#endif
