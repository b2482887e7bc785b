/* Ends the jobs of a build tool that is certain to fail, and leaves the rest to its parent (docs/stopping.md). */
#include "../supervisor.h"
#include "find_tool.h"
#include "safe_stop.h"
#include "tbuild/gate.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    GRACE_MS = 1000,
    EXIT_PATIENCE_MS = 10000, /* for a tool whose jobs have been ended */
    DEFERRED_STEP_MS = 200,
};

/* DEFERRED -> ENDING -> ENDED, and from any of them to gone */
enum stage { DEFERRED, ENDING, ENDED };

struct doom {
    struct doom *next;
    struct tb_process tool;
    struct tb_client *client; /* while the tool waits for our answer */
    bool gated, announced;
    uint64_t jobs_after_ticks, due_ms;
    enum stage stage;
    struct tb_kill_tree kill;
};

static bool is_make(const struct doom *doom)
{
    return tb_program_named(doom->tool.name) != TB_PROGRAM_NINJA;
}

bool tb_doom_is_under_way(const struct tb_attempt *attempt)
{
    const struct doom *doom = attempt->dooms;

    while (doom && doom->stage == DEFERRED)
        doom = doom->next;
    return doom != NULL;
}

static void answer(struct doom *doom, enum tb_gate_word word)
{
    if (doom->client)
        tb_gate_say(doom->client->fd, word);
    doom->client = NULL;
}

static void add_doom(struct tb_supervisor *supervisor, struct doom model)
{
    struct doom *doom = tb_alloc(sizeof *doom);

    *doom = model;
    doom->next = supervisor->attempt.dooms;
    supervisor->attempt.dooms = doom;
    tb_wake_at(supervisor, 0);
}

/* What the log says from here on is no longer of our making. */
static void remove_doom(struct tb_supervisor *supervisor, struct doom **link)
{
    struct tb_attempt *attempt = &supervisor->attempt;
    struct doom *doom = *link;

    *link = doom->next;
    answer(doom, TB_GATE_CARRY_ON);
    tb_attempt_finish_kill(supervisor, &doom->kill);
    free(doom);
    if (!tb_doom_is_under_way(attempt) && attempt->phase == TB_RUNNING) {
        tb_output_drain(supervisor);
        tb_diagnoser_set_signalling(attempt->diagnoser, false);
    }
}

/* A tool that is not waiting for an answer is ended along with its jobs. */
static void begin_ending(struct tb_supervisor *supervisor, struct doom *doom)
{
    struct tb_attempt *attempt = &supervisor->attempt;

    doom->stage = ENDING;
    doom->kill.order = (struct tb_kill_order){.root = doom->tool.pid,
                                              .with_root = !doom->client,
                                              .after_ticks = doom->jobs_after_ticks,
                                              .grace_ms = GRACE_MS,
                                              .began_ms = tb_now(supervisor)};
    attempt->fate.interrupted_make |= !doom->gated && is_make(doom);
    attempt->fate.interrupted_ninja |= !doom->gated && !is_make(doom);
    /* ninja has yet to print the real failure, and says nothing of the jobs that we end. */
    tb_output_drain(supervisor);
    if (is_make(doom))
        tb_diagnoser_set_signalling(attempt->diagnoser, true);
}

static bool has_jobs(const struct tb_tree *tree, int tool, uint64_t after_ticks)
{
    for (size_t i = tool + 1; i < tree->count; i++)
        if (tree->items[i].parent_index == tool && tree->items[i].start_ticks > after_ticks)
            return true;
    return false;
}

/* Returns false if the tool is gone. Until its jobs can all be ended, it goes on as it would bare. */
static bool consider(struct tb_supervisor *supervisor, struct doom *doom)
{
    const struct tb_tree *tree = tb_scan(supervisor->attempt.scanner);
    int at = tb_tree_find(tree, doom->tool.pid);

    if (!tb_tree_holds(tree, &doom->tool))
        return false;
    char *job = tb_find_job_that_must_finish(tree, at, doom->jobs_after_ticks);
    if (!job && has_jobs(tree, at, doom->jobs_after_ticks)) {
        begin_ending(supervisor, doom);
        return true;
    }
    answer(doom, TB_GATE_JOBS_END_LATER);
    if (job && !doom->announced)
        tb_tell(supervisor, TB_EVENT_NOTABLE, "%s has failed, but waits for a job that is not safe to interrupt: %s",
                doom->tool.name, job);
    doom->announced |= job != NULL;
    doom->due_ms = tb_now(supervisor) + DEFERRED_STEP_MS;
    free(job);
    return true;
}

static void go_on_ending(struct tb_supervisor *supervisor, struct doom *doom)
{
    if (!tb_kill_tree_advance(&doom->kill, supervisor->attempt.scanner, tb_now(supervisor)))
        return;
    doom->stage = ENDED;
    if (doom->kill.order.count > 0)
        tb_tell(supervisor, TB_EVENT_NOTABLE, "%s has failed, so its unfinished jobs were ended", doom->tool.name);
    answer(doom, doom->kill.order.count > 0 ? TB_GATE_JOBS_ENDED : TB_GATE_CARRY_ON);
}

/* Returns whether there is more to do. One ending at a time, or a parent's would take in its child's. */
static bool advance(struct tb_supervisor *supervisor, struct doom *doom)
{
    struct tb_attempt *attempt = &supervisor->attempt;

    if (doom->stage == ENDED)
        return tb_tree_holds(tb_scan(attempt->scanner), &doom->tool) &&
               tb_now(supervisor) < doom->kill.order.began_ms + EXIT_PATIENCE_MS;
    if (doom->stage == DEFERRED && tb_now(supervisor) >= doom->due_ms && !tb_doom_is_under_way(attempt) &&
        !consider(supervisor, doom))
        return false;
    if (doom->stage == ENDING)
        go_on_ending(supervisor, doom);
    return true;
}

bool tb_doom_step(struct tb_supervisor *supervisor)
{
    struct tb_attempt *attempt = &supervisor->attempt;
    bool busy = false;

    for (struct doom **link = &attempt->dooms; *link && attempt->phase == TB_RUNNING;) {
        if (!advance(supervisor, *link)) {
            remove_doom(supervisor, link);
            continue;
        }
        busy |= (*link)->stage == ENDING;
        tb_wake_at(supervisor, TB_MAX((*link)->due_ms, tb_now(supervisor) + TB_KILL_STEP_MS));
        link = &(*link)->next;
    }
    return busy;
}

static struct doom **find_doom(struct tb_attempt *attempt, pid_t tool)
{
    struct doom **link = &attempt->dooms;

    while (*link && (*link)->tool.pid != tool)
        link = &(*link)->next;
    return link;
}

static void on_doomed(struct tb_supervisor *supervisor, struct tb_client *client, uint64_t jobs_after_ticks)
{
    struct doom model = {.client = client, .gated = true, .jobs_after_ticks = jobs_after_ticks};

    if (supervisor->settings.stop != TB_STOP_NEVER && supervisor->attempt.phase == TB_RUNNING &&
        tb_process_read(client->pid, &model.tool) == 0)
        add_doom(supervisor, model);
    else
        tb_gate_say(client->fd, TB_GATE_CARRY_ON);
}

/* ninja's log knows that a folder is out of date, unless it was made afresh after having been removed. */
static void on_left_folder(struct tb_supervisor *supervisor, const struct tb_client *client, const char *path)
{
    struct tb_attempt *attempt = &supervisor->attempt;
    struct tb_process ninja;

    if ((attempt->phase != TB_ENDING && !tb_doom_is_under_way(attempt)) || !client->is_own_user ||
        tb_process_read(client->pid, &ninja) < 0)
        return;
    struct tb_kill_tree kill = {.targets = tb_alloc(sizeof *kill.targets), .target_count = 1};
    *kill.targets = (struct tb_target){tb_strdup(path), tb_target_since_ms(&ninja), .has_prerequisites = true};
    tb_attempt_finish_kill(supervisor, &kill);
}

void tb_doom_on_call(struct tb_supervisor *supervisor, struct tb_client *client, const struct tb_gate_message *message)
{
    struct tb_attempt *attempt = &supervisor->attempt;
    struct doom **link = find_doom(attempt, client->pid);

    if (*link && (*link)->client == client)
        (*link)->client = NULL;
    if (!message)
        return;
    if (message->word == TB_GATE_WATCHING && attempt->phase == TB_RUNNING)
        tb_gated_tools_add(&attempt->gated_tools, client->pid);
    if (message->word == TB_GATE_TOOL_FAILED)
        on_doomed(supervisor, client, message->jobs_after_ticks);
    if (message->word == TB_GATE_LEFT_FOLDER)
        on_left_folder(supervisor, client, message->output);
    if (message->word == TB_GATE_EXITING && *link)
        remove_doom(supervisor, link);
    if (message->word == TB_GATE_EXITING || message->word == TB_GATE_LEFT_FOLDER)
        tb_gate_say(client->fd, TB_GATE_CARRY_ON);
}

void tb_doom_ungated(struct tb_supervisor *supervisor, size_t at)
{
    struct tb_attempt *attempt = &supervisor->attempt;
    struct doom model = {.tool = attempt->tree->items[at]};

    if (*find_doom(attempt, model.tool.pid))
        return;
    tb_rights_raise();
    model.jobs_after_ticks = tb_last_inherited_ticks(attempt->tree, at);
    tb_rights_lower();
    add_doom(supervisor, model);
}

/* The build may have succeeded without waiting for a failed tool, which must not be left frozen. */
void tb_doom_done(struct tb_supervisor *supervisor)
{
    struct tb_attempt *attempt = &supervisor->attempt;

    while (attempt->dooms) {
        while (attempt->dooms->stage == ENDING) {
            go_on_ending(supervisor, attempt->dooms);
            usleep(TB_KILL_STEP_MS * 1000);
        }
        remove_doom(supervisor, &attempt->dooms);
    }
    tb_gated_tools_done(&attempt->gated_tools);
}
