#include "failed_tool.h"
#include "../kill/kill_tree.h"
#include "safe_stop.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    GRACE_MS = 1000,
    EXIT_PATIENCE_MS = 10000, /* for a tool whose jobs have been ended */
    DEFERRED_STEP_MS = 200,
};

/* DEFERRED -> ENDING -> ENDED, and from any of them to gone */
enum stage { DEFERRED, ENDING, ENDED };

struct failed_tool {
    struct failed_tool *next;
    struct tb_process process;
    struct tb_client *client; /* while the tool waits for our answer */
    bool gated, announced;
    uint64_t jobs_after_ticks, due_ms;
    enum stage stage;
    struct tb_kill_tree kill;
};

static bool is_make(const struct failed_tool *failed)
{
    return tb_program_named(failed->process.name) != TB_PROGRAM_NINJA;
}

bool tb_failed_tools_are_ending(const struct tb_failed_tools *tools)
{
    const struct failed_tool *failed = tools->list;

    while (failed && failed->stage == DEFERRED)
        failed = failed->next;
    return failed != NULL;
}

static void answer(struct failed_tool *failed, enum tb_gate_word word)
{
    if (failed->client)
        tb_gate_say(failed->client->fd, word);
    failed->client = NULL;
}

static void add_tool(struct tb_failed_tools *tools, struct failed_tool model)
{
    struct failed_tool *failed = tb_alloc(sizeof *failed);

    *failed = model;
    failed->next = tools->list;
    tools->list = failed;
    tb_wake_at(tools->context, 0);
}

static void remove_tool(struct tb_failed_tools *tools, struct failed_tool **link)
{
    struct failed_tool *failed = *link;

    *link = failed->next;
    answer(failed, TB_GATE_CARRY_ON);
    tb_kill_tree_finish(&failed->kill, tools->context);
    free(failed);
}

/* What the log says from here on is no longer of our making. */
static void stop_signalling(struct tb_failed_tools *tools)
{
    if (!tb_failed_tools_are_ending(tools))
        tb_output_set_signalling(tools->output, false);
}

/* A tool that is not waiting for an answer is ended along with its jobs. */
static void begin_ending(struct tb_failed_tools *tools, struct failed_tool *failed)
{
    failed->stage = ENDING;
    failed->kill.order = (struct tb_kill_order){.root = failed->process.pid,
                                                .with_root = !failed->client,
                                                .after_ticks = failed->jobs_after_ticks,
                                                .grace_ms = GRACE_MS,
                                                .began_ms = tb_now(tools->context)};
    tools->interrupted_make |= !failed->gated && is_make(failed);
    tools->interrupted_ninja |= !failed->gated && !is_make(failed);
    /* ninja has yet to print the real failure, and says nothing of the jobs that we end. */
    if (is_make(failed))
        tb_output_set_signalling(tools->output, true);
}

static bool has_jobs(const struct tb_tree *tree, int tool, uint64_t after_ticks)
{
    for (size_t i = tool + 1; i < tree->count; i++)
        if (tree->items[i].parent_index == tool && tree->items[i].start_ticks > after_ticks)
            return true;
    return false;
}

/* Returns false if the tool is gone. Until its jobs can all be ended, it goes on as it would bare. */
static bool consider(struct tb_failed_tools *tools, struct failed_tool *failed)
{
    const struct tb_tree *tree = tb_scan(tools->scanner);
    int at = tb_tree_find(tree, failed->process.pid);

    if (!tb_tree_holds(tree, &failed->process))
        return false;
    char *job = tb_find_job_that_must_finish(tree, at, failed->jobs_after_ticks);
    if (!job && has_jobs(tree, at, failed->jobs_after_ticks)) {
        begin_ending(tools, failed);
        return true;
    }
    answer(failed, TB_GATE_JOBS_END_LATER);
    if (job && !failed->announced)
        tb_tell(tools->context, TB_EVENT_NOTABLE,
                "%s has failed, but waits for a job that is not safe to interrupt: %s", failed->process.name, job);
    failed->announced |= job != NULL;
    failed->due_ms = tb_now(tools->context) + DEFERRED_STEP_MS;
    free(job);
    return true;
}

static void go_on_ending(struct tb_failed_tools *tools, struct failed_tool *failed)
{
    if (!tb_kill_tree_advance(&failed->kill, tools->scanner, tb_now(tools->context)))
        return;
    failed->stage = ENDED;
    if (failed->kill.order.count > 0)
        tb_tell(tools->context, TB_EVENT_NOTABLE, "%s has failed, so its unfinished jobs were ended",
                failed->process.name);
    answer(failed, failed->kill.order.count > 0 ? TB_GATE_JOBS_ENDED : TB_GATE_CARRY_ON);
}

/* Returns whether there is more to do. One ending at a time, or a parent's would take in its child's. */
static bool advance(struct tb_failed_tools *tools, struct failed_tool *failed)
{
    if (failed->stage == ENDED)
        return tb_tree_holds(tb_scan(tools->scanner), &failed->process) &&
               tb_now(tools->context) < failed->kill.order.began_ms + EXIT_PATIENCE_MS;
    if (failed->stage == DEFERRED && tb_now(tools->context) >= failed->due_ms && !tb_failed_tools_are_ending(tools) &&
        !consider(tools, failed))
        return false;
    if (failed->stage == ENDING)
        go_on_ending(tools, failed);
    return true;
}

bool tb_failed_tools_step(struct tb_failed_tools *tools)
{
    bool busy = false;

    for (struct failed_tool **link = &tools->list; *link;) {
        if (!advance(tools, *link)) {
            remove_tool(tools, link);
            stop_signalling(tools);
            continue;
        }
        busy |= (*link)->stage == ENDING;
        tb_wake_at(tools->context, TB_MAX((*link)->due_ms, tb_now(tools->context) + TB_KILL_STEP_MS));
        link = &(*link)->next;
    }
    return busy;
}

static struct failed_tool **find_tool(struct tb_failed_tools *tools, pid_t tool)
{
    struct failed_tool **link = &tools->list;

    while (*link && (*link)->process.pid != tool)
        link = &(*link)->next;
    return link;
}

/* ninja's log knows that a folder is out of date, unless it was made afresh after having been removed. */
static void on_left_folder(struct tb_failed_tools *tools, const struct tb_client *client, const char *path)
{
    struct tb_process ninja;

    if (!client->is_own_user || tb_process_read(client->pid, &ninja) < 0)
        return;
    struct tb_kill_tree kill = {.targets = tb_alloc(sizeof *kill.targets), .target_count = 1};
    *kill.targets = (struct tb_target){tb_strdup(path), tb_target_since_ms(&ninja), .has_prerequisites = true};
    tb_kill_tree_finish(&kill, tools->context);
}

static void on_failure(struct tb_failed_tools *tools, bool may_stop, struct tb_client *client,
                       uint64_t jobs_after_ticks)
{
    struct failed_tool model = {.client = client, .gated = true, .jobs_after_ticks = jobs_after_ticks};

    if (may_stop && tools->context->settings.stop != TB_STOP_NEVER && tb_process_read(client->pid, &model.process) == 0)
        add_tool(tools, model);
    else
        tb_gate_say(client->fd, TB_GATE_CARRY_ON);
}

void tb_failed_tools_on_message(struct tb_failed_tools *tools, enum tb_attempt_state state, struct tb_client *client,
                                const struct tb_gate_message *message)
{
    struct failed_tool **link = find_tool(tools, client->pid);

    if (*link && (*link)->client == client)
        (*link)->client = NULL;
    if (!message)
        return;
    if (message->word == TB_GATE_WATCHING)
        tb_gated_tools_add(&tools->gated, client->pid);
    if (message->word == TB_GATE_TOOL_FAILED)
        on_failure(tools, state == TB_ATTEMPT_RUNNING, client, message->jobs_after_ticks);
    if (message->word == TB_GATE_LEFT_FOLDER && (state == TB_ATTEMPT_ENDING || tb_failed_tools_are_ending(tools)))
        on_left_folder(tools, client, message->output);
    if (message->word == TB_GATE_EXITING && *link) {
        remove_tool(tools, link);
        if (state == TB_ATTEMPT_RUNNING)
            stop_signalling(tools);
    }
    if (message->word == TB_GATE_EXITING || message->word == TB_GATE_LEFT_FOLDER)
        tb_gate_say(client->fd, TB_GATE_CARRY_ON);
}

void tb_failed_tools_add_ungated(struct tb_failed_tools *tools, size_t at)
{
    const struct tb_tree *tree = tb_scanner_tree(tools->scanner);

    if (!*find_tool(tools, tree->items[at].pid))
        add_tool(tools, (struct failed_tool){.process = tree->items[at],
                                             .jobs_after_ticks = tb_last_inherited_ticks(tree, at)});
}

/* The build may have succeeded without waiting for a failed tool, which must not be left frozen. */
void tb_failed_tools_done(struct tb_failed_tools *tools)
{
    while (tools->list) {
        while (tools->list->stage == ENDING) {
            go_on_ending(tools, tools->list);
            usleep(TB_KILL_STEP_MS * 1000);
        }
        remove_tool(tools, &tools->list);
    }
    tb_gated_tools_done(&tools->gated);
}
