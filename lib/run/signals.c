#include "signals.h"
#include "tbuild/service.h"

#include <signal.h>

/* A lost terminal, a closed pipe and a limit on the log's size must not end the build. */
void set_up_signals(void)
{
    if (tb_is_service())
        signal(SIGPIPE, SIG_DFL); /* systemd ignores it, where a shell would not */
    tb_inherited_save();
    tb_signals_catch();
    signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGTTOU, SIG_IGN); /* the terminal is taken back from the background */
}
