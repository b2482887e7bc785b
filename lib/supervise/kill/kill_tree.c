#include "kill_tree.h"
#include "jobserver.h"
#include "tbuild/gate.h"

#include <stdlib.h>

enum { MOST_FREEZING_STEPS = 8 };

static void note_jobs_of(struct tb_kill_tree *kill, const struct tb_process *make)
{
    struct tb_make_jobs jobs = tb_make_jobs_read(make->pid);

    kill->targets = tb_resize(kill->targets, kill->target_count + jobs.count, sizeof *kill->targets);
    for (struct tb_make_job *job = jobs.items; job < jobs.items + jobs.count; job++)
        if (job->target)
            kill->targets[kill->target_count++] =
                (struct tb_target){tb_strdup(job->target), tb_target_since_ms(make), job->has_prerequisites};
    tb_jobserver_return_slots(make->pid, &jobs);
    tb_make_jobs_done(&jobs);
}

/* The makes are read while they stand still, and before any of their jobs is gone. */
static void begin(struct tb_kill_tree *kill, struct tb_scanner *scanner)
{
    const struct tb_tree *tree = tb_scanner_tree(scanner);

    kill->begun = true;
    for (int step = 0; step < MOST_FREEZING_STEPS; step++)
        if (!tb_kill_order_freeze(&kill->order, tb_scan(scanner), tb_process_signal))
            break;
    TB_WITH_BUILD_RIGHTS;
    for (size_t i = 0; i < tree->count && kill->order.count > 0; i++) {
        const struct tb_process *process = &tree->items[i];

        if (tb_program_named(process->name) == TB_PROGRAM_MAKE &&
            (process->pid == kill->order.root || tb_kill_order_includes(&kill->order, process)))
            note_jobs_of(kill, process);
    }
}

bool tb_kill_tree_advance(struct tb_kill_tree *kill, struct tb_scanner *scanner, uint64_t now_ms)
{
    enum tb_kill_order_progress progress = TB_KILL_FREEZING;

    if (!kill->begun)
        begin(kill, scanner);
    for (int step = 0; step < MOST_FREEZING_STEPS && progress == TB_KILL_FREEZING; step++)
        progress = tb_kill_order_step(&kill->order, tb_scan(scanner), now_ms, tb_process_signal);
    return progress == TB_KILL_OVER;
}

void tb_kill_tree_invalidate_targets(const struct tb_kill_tree *kill, const char *aside_folder, struct tb_strv *notes)
{
    TB_WITH_BUILD_RIGHTS;
    for (size_t i = kill->target_count; i-- > 0;) { /* a sub-make's before the folder that they are in */
        char *note = tb_target_invalidate(&kill->targets[i], aside_folder);

        if (note)
            tb_strv_take(notes, note);
    }
}

void tb_kill_tree_finish(struct tb_kill_tree *kill, const struct tb_context *context)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv notes = {0};

    tb_kill_tree_invalidate_targets(kill, context->settings.record_folder, &notes);
    for (size_t i = 0; i < notes.count; i++)
        tb_note(context, "%s", notes.items[i]);
    tb_kill_tree_done(kill);
}

void tb_kill_tree_done(struct tb_kill_tree *kill)
{
    for (size_t i = 0; i < kill->target_count; i++)
        free(kill->targets[i].path);
    free(kill->targets);
    tb_kill_order_done(&kill->order);
    *kill = (struct tb_kill_tree){0};
}
