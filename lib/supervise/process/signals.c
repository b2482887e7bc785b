/* Job control: cancelling, Ctrl-Z, and a build that wants the terminal. */
#include "../supervisor.h"

#include <unistd.h>

/* Returns whether it signalled any. */
static bool signal_all(struct tb_attempt *attempt, int signal)
{
    const struct tb_tree *tree = tb_scan(attempt->scanner);
    bool any = false;

    for (size_t i = 0; i < tree->count; i++)
        if (signal != SIGSTOP || tree->items[i].state != 'T')
            any |= tb_process_signal(&tree->items[i], signal) == 0;
    return any;
}

/* ninja's jobs are in process groups of their own, so each process is stopped by itself. */
static void suspend(struct tb_supervisor *supervisor)
{
    enum { MOST_ROUNDS = 8 }; /* for what was being forked meanwhile */
    struct tb_attempt *attempt = &supervisor->attempt;
    uint64_t before_ms = tb_now(supervisor);

    for (int round = 0; round < MOST_ROUNDS && signal_all(attempt, SIGSTOP); round++)
        usleep(1000);
    tb_terminal_take_back(&attempt->terminal);
    tb_console_pin(supervisor->settings.console, NULL);
    raise(SIGSTOP);
    supervisor->suspended_ms += tb_now(supervisor) - before_ms;
    signal_all(attempt, SIGCONT);
}

void tb_control_offer_terminal(struct tb_supervisor *supervisor)
{
    struct tb_attempt *attempt = &supervisor->attempt;

    if (attempt->phase != TB_RUNNING || !tb_terminal_is_ours(&attempt->terminal))
        return;
    tb_console_pin(supervisor->settings.console, NULL);
    tb_terminal_request(&attempt->terminal);
    tb_attempt_step(supervisor);
}

/* A build that has just failed or succeeded keeps that outcome, but nothing more is started. */
static void cancel(struct tb_supervisor *supervisor, int signal)
{
    struct tb_attempt *attempt = &supervisor->attempt;

    if (supervisor->cancelled)
        attempt->kill.order.grace_ms = 0;
    supervisor->cancelled = true;
    if (tb_attempt_stop(supervisor, TB_REASON_CANCELLED, NULL)) {
        attempt->fate.detail = signal;
        tb_tell(supervisor, TB_EVENT_NOTABLE, "cancelled: ending the build");
    } else if (attempt->phase == TB_LINGERING) {
        tb_wake_at(supervisor, 0);
    }
}

void tb_control_on_signal(struct tb_supervisor *supervisor, int signal)
{
    struct tb_attempt *attempt = &supervisor->attempt;

    if (signal == SIGTTIN || signal == SIGTTOU) {
        tb_console_pin(supervisor->settings.console, NULL);
        if (!tb_terminal_request(&attempt->terminal))
            tb_tell(supervisor, TB_EVENT_NOTABLE, "the build is waiting for the terminal: bring it back with `fg`");
        tb_wake_at(supervisor, 0);
    } else if (signal == SIGTSTP) {
        if (attempt->phase == TB_RUNNING)
            suspend(supervisor);
    } else {
        cancel(supervisor, signal);
    }
}
