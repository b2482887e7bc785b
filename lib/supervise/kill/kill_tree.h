/* kill_tree.h: ends real processes as order.h decides, and makes up for what their build tools fail to clean up. */
#ifndef TBUILD_SUPERVISE_KILL_TREE_H
#define TBUILD_SUPERVISE_KILL_TREE_H

#include "../context.h"
#include "order.h"
#include "targets.h"

enum { TB_KILL_STEP_MS = 10 };

/* Zeroed but for the settings of its order. */
struct tb_kill_tree {
    struct tb_kill_order order;
    bool begun;
    struct tb_target *targets; /* of the jobs of every make concerned */
    size_t target_count;
};

/* Steps until there is something to wait for. Returns whether it is over. */
bool tb_kill_tree_advance(struct tb_kill_tree *kill, struct tb_scanner *scanner, uint64_t now_ms);
/* Call it once each make has removed what it will. Adds a note for each target that had to be seen to. */
void tb_kill_tree_invalidate_targets(const struct tb_kill_tree *kill, const char *aside_folder, struct tb_strv *notes);
/* The same for the user to see, and then tb_kill_tree_done. */
void tb_kill_tree_finish(struct tb_kill_tree *kill, const struct tb_context *context);
void tb_kill_tree_done(struct tb_kill_tree *kill);

#endif
