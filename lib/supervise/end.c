/* Turns the reason for which an attempt ended into its exit status, stop reason and remedies. Pure. */
#include "end.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>

static const struct tb_exit exits[] = {
    [TB_END_EXITED] = {TB_FAILED, 1},
    [TB_END_CANNOT_RUN] = {TB_FAILED, EXIT_NOT_EXECUTABLE, "cannot-run"},
    [TB_END_CANNOT_SUPERVISE] = {TB_FAILED, EXIT_TBUILD, "cannot-supervise"},
    [TB_END_CANCELLED] = {TB_CANCELLED, 128},
    [TB_END_TIMEOUT] = {TB_TIMED_OUT, EXIT_TIMEOUT},
    [TB_END_ERROR_LINE] = {TB_FAILED, 1},
    [TB_END_HUNG] = {TB_FAILED, 1, "hung"},
    [TB_END_JOB_TOO_BIG] = {TB_FAILED, 1, "job-too-big"},
    [TB_END_CROWDED_OUT] = {TB_FAILED, 1, "crowded-out"},
    [TB_END_TOO_MANY_JOBS] = {TB_FAILED, 1, "out-of-memory"},
    [TB_END_STOPPED_TOO_EARLY] = {TB_FAILED, 1, TB_STOPPED_TOO_EARLY},
};

/* An interrupted ninja exits with 2, or from 1.13 with 130. If our SIGTERM is still pending then, it dies of that. */
static bool is_from_our_interrupt(const struct tb_end *end, int status)
{
    return end->interrupted_ninja && (status == 2 || status == 128 + SIGINT || status == 128 + SIGTERM);
}

struct tb_end tb_end_stopped_too_early(const char *product)
{
    struct tb_end end = {TB_END_STOPPED_TOO_EARLY};

    end.text = tb_format("the build carried on after a failure at which tbuild had ended the job for %s", product);
    tb_strv_add(&end.advice, "Run the build again with --stop=never, which lets every job finish.");
    return end;
}

struct tb_exit tb_end_exit(const struct tb_end *end)
{
    struct tb_exit exit = exits[end->reason];

    if (end->reason == TB_END_CANCELLED) {
        exit.status += end->detail;
    } else if (end->reason == TB_END_CANNOT_RUN && end->detail == ENOENT) {
        exit.status = EXIT_NOT_FOUND;
    } else if (end->reason == TB_END_EXITED) {
        int status = WIFSIGNALED(end->detail) ? 128 + WTERMSIG(end->detail) : WEXITSTATUS(end->detail);

        if (status == 0)
            exit.outcome = TB_OK;
        if (!is_from_our_interrupt(end, status))
            exit.status = status;
        if (WIFSIGNALED(end->detail) && exit.status == status)
            exit.stop_kind = "signal";
    }
    return exit;
}

static char *describe(const struct tb_end *end, const char *program)
{
    if (end->reason == TB_END_EXITED)
        return tb_format("%s was ended by signal %d (%s)", program, WTERMSIG(end->detail),
                         strsignal(WTERMSIG(end->detail)));
    if (end->reason == TB_END_CANNOT_RUN && end->detail == ENOENT && !strchr(program, '/'))
        return tb_format("%s: command not found", program);
    if (end->reason == TB_END_CANNOT_RUN)
        return tb_format("cannot run %s: %s", program, strerror(end->detail));
    if (end->reason == TB_END_CANNOT_SUPERVISE)
        return tb_format("cannot start a process: %s", strerror(end->detail));
    return tb_strdup(end->text);
}

/* Where tbuild cut the build short, the log is read like a saved one: an error counts, but the last lines do not. */
static enum tb_build_result build_result(const struct tb_end *end, struct tb_exit exit)
{
    if (exit.status == 0)
        return TB_BUILD_SUCCEEDED;
    bool failed_itself = (end->reason == TB_END_EXITED || end->reason == TB_END_ERROR_LINE) && !exit.stop_kind;
    return failed_itself ? TB_BUILD_FAILED : TB_BUILD_UNKNOWN;
}

/* The supervisor's advice comes first. What the log says may still be of use, but no action for its cause is. Only the
 * rules know in which variables this package takes its architectures and flags. */
static void advise_on_stop(const struct tb_end *end, const struct tb_diagnoser *diagnoser,
                           const struct tb_diagnose_context *context, struct tb_remedies *remedies)
{
    struct tb_remedies for_the_cause = *remedies;

    *remedies = (struct tb_remedies){0};
    for (size_t i = 0; i < end->advice.count; i++) {
        if (*end->advice.items[i] == '@')
            tb_diagnoser_advise(diagnoser, context, end->advice.items[i], remedies);
        else
            tb_remedies_advise(remedies, TB_PROPOSER_SUPERVISOR, "%s", end->advice.items[i]);
    }
    tb_remedies_move(remedies, &for_the_cause);
    for (size_t i = 0; i < remedies->count; i++)
        tb_action_done(&remedies->items[i].action);
    if (end->reason == TB_END_TOO_MANY_JOBS)
        tb_remedies_add(remedies, (struct tb_remedy){.action.fewer_jobs = true, .proposer = TB_PROPOSER_SUPERVISOR});
}

void tb_end_conclude(const struct tb_end *end, const char *program, const struct tb_strv *environment,
                     struct tb_diagnoser *diagnoser, struct tb_run_result *result)
{
    struct tb_exit exit = tb_end_exit(end);
    struct tb_diagnosis *diagnosis = &result->diagnosis;
    TB_CLEANUP(tb_strv_done) struct tb_strv facts = {0};
    struct tb_diagnose_context context = {build_result(end, exit), environment, &facts,
                                          exit.status == WEXITSTATUS(end->detail) ? exit.status : 0, &result->command};

    tb_strv_add_all(&facts, result->facts.items);
    if (end->killed_alone) /* so that fewer jobs are not advised */
        tb_env_set(&facts, "jobs", "1");
    tb_diagnosis_done(diagnosis);
    tb_diagnoser_finish(diagnoser, &context, diagnosis);
    result->diagnosed = true;
    result->outcome = exit.outcome;
    result->exit_status = exit.status;
    if (!diagnosis->cause.text && context.result == TB_BUILD_UNKNOWN)
        tb_remedies_done(&diagnosis->remedies); /* they would be on how to save a whole log */
    if (exit.stop_kind && !(diagnosis->cause.text && end->reason == TB_END_EXITED)) {
        result->stop_reason = (struct tb_stop_reason){tb_strdup(exit.stop_kind), describe(end, program)};
        advise_on_stop(end, diagnoser, &context, &diagnosis->remedies);
    }
}

void tb_end_done(struct tb_end *end)
{
    free(end->text);
    tb_strv_done(&end->advice);
}
