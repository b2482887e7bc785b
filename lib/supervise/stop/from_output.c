/* Acts on signs of failure in the output: it shows them, and stops what the gate cannot reach (docs/stopping.md). */
#include "../supervisor.h"
#include "find_tool.h"

#include <stdlib.h>

enum {
    CONTEXT_MS = 200,     /* for the lines that follow a sign: an error's notes, or ninja's "build stopped" */
    CARRIED_ON_MS = 1000, /* a build that outlives a failure by this long is not stopping for it */
    MOST_SUSPICIONS = 16,
};

enum action { STOP_BUILD, FIND_MAKE, FIND_NINJA, SHOW };

/* A sign in the output, to be acted on a little later. */
struct suspicion {
    struct suspicion *next;
    enum action action;
    char *text;
    uint64_t line, seen_ms, due_ms;
    bool awaits_cause; /* SHOW: ninja names the job first, and its error after */
};

/* Of each action but FIND_MAKE, one at a time is enough. */
static void suspect(struct tb_supervisor *supervisor, enum action action, const struct tb_log_event *sign)
{
    static const uint64_t delays_ms[] = {[STOP_BUILD] = CONTEXT_MS, [FIND_NINJA] = CONTEXT_MS, [SHOW] = CARRIED_ON_MS};
    struct suspicion **link = &supervisor->attempt.suspicions;
    const char *text = action == FIND_NINJA ? sign->target : action == SHOW && sign->cause ? sign->cause : sign->text;

    for (int count = 1; *link; link = &(*link)->next, count++)
        if (count == MOST_SUSPICIONS || ((*link)->action == action && action != FIND_MAKE))
            return;
    *link = tb_alloc(sizeof **link);
    **link = (struct suspicion){
        .action = action,
        .text = tb_strdup(text),
        .line = sign->line,
        .seen_ms = tb_now(supervisor),
        .due_ms = tb_now(supervisor) + delays_ms[action],
        .awaits_cause = action == SHOW && sign->kind == TB_LOG_NINJA_FAILED && !sign->cause,
    };
    tb_wake_at(supervisor, (*link)->due_ms);
}

static void free_suspicion(struct suspicion *suspicion)
{
    free(suspicion->text);
    free(suspicion);
}

static struct suspicion *take_suspicion(struct suspicion **link)
{
    struct suspicion *taken = *link;

    *link = taken->next;
    return taken;
}

static void acquit_ninja(struct tb_attempt *attempt)
{
    for (struct suspicion **link = &attempt->suspicions; *link; link = &(*link)->next) {
        if ((*link)->action == FIND_NINJA) {
            free_suspicion(take_suspicion(link));
            return;
        }
    }
}

static void supply_cause(struct tb_attempt *attempt, const char *error)
{
    for (struct suspicion *suspicion = attempt->suspicions; suspicion; suspicion = suspicion->next) {
        if (suspicion->awaits_cause) {
            free(suspicion->text);
            suspicion->text = tb_strdup(error);
            suspicion->awaits_cause = false;
        }
    }
}

void tb_suspicion_on_sign(void *data, const struct tb_log_event *sign)
{
    struct tb_supervisor *supervisor = data;
    enum tb_stop_mode mode = supervisor->settings.stop;
    bool is_verdict = sign->kind == TB_LOG_MAKE_FAILED || sign->kind == TB_LOG_NINJA_FAILED;

    if (supervisor->attempt.phase != TB_RUNNING)
        return;
    if (mode == TB_STOP_EAGER && (is_verdict || sign->kind == TB_LOG_ERROR))
        suspect(supervisor, STOP_BUILD, sign);
    if (is_verdict && !tb_doom_is_under_way(&supervisor->attempt))
        suspect(supervisor, SHOW, sign);
    if (mode == TB_STOP_CONFIRMED && sign->kind == TB_LOG_MAKE_WAITING)
        suspect(supervisor, FIND_MAKE, sign);
    if (mode == TB_STOP_CONFIRMED && sign->kind == TB_LOG_NINJA_FAILED && sign->target)
        suspect(supervisor, FIND_NINJA, sign);
    if (sign->kind == TB_LOG_ERROR)
        supply_cause(&supervisor->attempt, sign->text);
    if (sign->kind == TB_LOG_NINJA_STOPPED)
        acquit_ninja(&supervisor->attempt);
}

static struct suspicion *take_due_suspicion(struct tb_supervisor *supervisor)
{
    for (struct suspicion **link = &supervisor->attempt.suspicions; *link; link = &(*link)->next) {
        if ((*link)->due_ms > tb_now(supervisor))
            tb_wake_at(supervisor, (*link)->due_ms);
        else if ((*link)->action != SHOW || !tb_doom_is_under_way(&supervisor->attempt))
            return take_suspicion(link);
    }
    return NULL;
}

static void doom_speaker(struct tb_supervisor *supervisor, const struct suspicion *suspicion)
{
    struct tb_attempt *attempt = &supervisor->attempt;
    const struct tb_tree *tree = tb_scan(attempt->scanner);

    tb_rights_raise();
    int at = suspicion->action == FIND_MAKE ? tb_find_dying_make(tree, &attempt->gated_tools, suspicion->text)
                                            : tb_find_failed_ninja(tree, &attempt->gated_tools, suspicion->text,
                                                                   tb_now(supervisor) - suspicion->seen_ms);
    tb_rights_lower();

    if (at >= 0)
        tb_doom_ungated(supervisor, at);
}

void tb_suspicion_step(struct tb_supervisor *supervisor)
{
    if (supervisor->attempt.suspicions)
        tb_output_drain(supervisor);
    for (struct suspicion *due; (due = take_due_suspicion(supervisor)); free_suspicion(due)) {
        if (due->action == STOP_BUILD)
            tb_attempt_stop(supervisor, TB_REASON_ERROR_LINE, NULL);
        else if (due->action == SHOW)
            tb_tell(supervisor, TB_EVENT_NOTABLE, "a job failed at line %llu of the log, and the build goes on: %.300s",
                    (unsigned long long)due->line, due->text);
        else
            doom_speaker(supervisor, due);
    }
}

void tb_suspicion_done(struct tb_supervisor *supervisor)
{
    while (supervisor->attempt.suspicions)
        free_suspicion(take_suspicion(&supervisor->attempt.suspicions));
}
