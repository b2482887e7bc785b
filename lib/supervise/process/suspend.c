#include "suspend.h"

#include <unistd.h>

enum { MOST_ROUNDS = 8 }; /* for what was being forked meanwhile */

/* ninja's jobs are in process groups of their own, so each process is signalled by itself. Returns whether any was. */
static bool signal_all(struct tb_scanner *scanner, int signal)
{
    const struct tb_tree *tree = tb_scan(scanner);
    bool any = false;

    for (size_t i = 0; i < tree->count; i++)
        if (signal != SIGSTOP || tree->items[i].state != 'T')
            any |= tb_process_signal(&tree->items[i], signal) == 0;
    return any;
}

void tb_suspend(struct tb_context *context, struct tb_scanner *scanner, struct tb_terminal *terminal)
{
    uint64_t before_ms = tb_now(context);

    for (int round = 0; round < MOST_ROUNDS && signal_all(scanner, SIGSTOP); round++)
        usleep(1000);
    tb_terminal_take_back(terminal);
    tb_console_pin(context->settings.console, NULL);
    raise(SIGSTOP);
    context->suspended_ms += tb_now(context) - before_ms;
    signal_all(scanner, SIGCONT);
}
