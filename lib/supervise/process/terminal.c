#include "terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

enum { SETTLING_MS = 200 };

void tb_terminal_init(struct tb_terminal *terminal, pid_t build_group)
{
    *terminal = (struct tb_terminal){.fd = open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC), .group = build_group};
}

bool tb_terminal_is_ours(const struct tb_terminal *terminal)
{
    return terminal->state == TB_TERMINAL_KEPT && tcgetpgrp(terminal->fd) == getpgrp();
}

/* Once the terminal is gone the build goes on, to meet the error. */
static bool can_lend(const struct tb_terminal *terminal)
{
    pid_t foreground = tcgetpgrp(terminal->fd);

    return foreground <= 0 || foreground == getpgrp() || foreground == terminal->group;
}

bool tb_terminal_request(struct tb_terminal *terminal)
{
    terminal->state = TB_TERMINAL_WANTED;
    return can_lend(terminal);
}

static void lend(struct tb_terminal *terminal, uint64_t now_ms)
{
    tcsetpgrp(terminal->fd, terminal->group);
    killpg(terminal->group, SIGCONT);
    terminal->state = TB_TERMINAL_JUST_LENT;
    terminal->lent_ms = now_ms;
}

static bool is_in_special_mode(const struct tb_terminal *terminal)
{
    struct termios mode;

    return tcgetattr(terminal->fd, &mode) == 0 && (mode.c_lflag & (ECHO | ICANON)) != (ECHO | ICANON);
}

void tb_terminal_update(struct tb_terminal *terminal, uint64_t active_ms, uint64_t now_ms)
{
    if (terminal->state == TB_TERMINAL_WANTED && can_lend(terminal)) {
        lend(terminal, now_ms);
    } else if (terminal->state == TB_TERMINAL_JUST_LENT && now_ms - terminal->lent_ms >= SETTLING_MS) {
        /* sudo and ssh catch the signal and then stop themselves, perhaps after the first SIGCONT. */
        killpg(terminal->group, SIGCONT);
        terminal->state = TB_TERMINAL_LENT;
    } else if (terminal->state == TB_TERMINAL_LENT && now_ms - terminal->lent_ms >= 2 * SETTLING_MS &&
               !is_in_special_mode(terminal)) {
        tb_terminal_take_back(terminal);
        terminal->state = TB_TERMINAL_READ;
    } else if (terminal->state == TB_TERMINAL_READ && active_ms > terminal->lent_ms + SETTLING_MS) {
        terminal->state = TB_TERMINAL_KEPT;
    }
}

void tb_terminal_take_back(struct tb_terminal *terminal)
{
    if (terminal->state != TB_TERMINAL_KEPT && tcgetpgrp(terminal->fd) == terminal->group)
        tcsetpgrp(terminal->fd, getpgrp());
    terminal->state = TB_TERMINAL_KEPT;
}

void tb_terminal_done(struct tb_terminal *terminal)
{
    tb_terminal_take_back(terminal);
    if (terminal->fd >= 0)
        close(terminal->fd);
}
