/* failed_tool.h: ends the jobs of a make or ninja that is certain to fail, and leaves the rest to its parent
 * (docs/stopping.md). */
#ifndef TBUILD_SUPERVISE_FAILED_TOOL_H
#define TBUILD_SUPERVISE_FAILED_TOOL_H

#include "../process/gate_server.h"
#include "../process/output.h"
#include "find_tool.h"

/* Zeroed but for the first three. */
struct tb_failed_tools {
    struct tb_context *context;
    struct tb_output *output;
    struct tb_scanner *scanner;
    struct failed_tool *list;
    struct tb_gated_tools gated;
    bool interrupted_make, interrupted_ninja; /* for want of a gate */
};

void tb_failed_tools_on_message(struct tb_failed_tools *tools, enum tb_attempt_state state, struct tb_client *client,
                                const struct tb_gate_message *message);
/* Adds the tool at this index of the tree, which has no gate to speak for it. */
void tb_failed_tools_add_ungated(struct tb_failed_tools *tools, size_t at);
bool tb_failed_tools_step(struct tb_failed_tools *tools); /* returns whether jobs are being ended */
/* Whether jobs are being ended, or their tool has yet to exit. */
bool tb_failed_tools_are_ending(const struct tb_failed_tools *tools);
void tb_failed_tools_done(struct tb_failed_tools *tools);

#endif
