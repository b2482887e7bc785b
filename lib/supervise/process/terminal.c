/* Job control: lends the terminal to the build while it prompts, and suspends the build at Ctrl-Z.
 *
 * The build runs in the background, in a process group of its own, because a hang-up goes to the foreground group and
 * ninja gives up on SIGHUP even under nohup. When the build touches the terminal, the kernel stops it; it then gets
 * the foreground, but no longer than it must: a read that has begun goes on in the background. */
#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum { SETTLING_MS = 200 };
enum { MOST_STOP_ROUNDS = 8 }; /* to catch processes that were forked meanwhile */

void tb_terminal_init(struct tb_terminal *terminal, pid_t build_group)
{
    *terminal = (struct tb_terminal){.fd = open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC), .group = build_group};
}

bool tb_terminal_is_ours(const struct tb_terminal *terminal)
{
    return terminal->state == TB_TERMINAL_KEPT && tcgetpgrp(terminal->fd) == getpgrp();
}

enum holder { TBUILD, BUILD, INNER_SHELL, OUTER_SHELL, NOBODY };

/* A shell inside the build, such as `bash -i`, hands the terminal to process groups of its own, and may exit without
 * giving it back. */
static enum holder find_holder(const struct tb_terminal *terminal)
{
    pid_t foreground = tcgetpgrp(terminal->fd);

    if (foreground <= 0)
        return NOBODY;
    if (foreground == getpgrp())
        return TBUILD;
    if (foreground == terminal->group || (terminal->is_away && killpg(foreground, 0) < 0 && errno == ESRCH))
        return BUILD;
    /* In this order, a leader that ends between the two looks is still the build's. */
    bool is_inner = tb_process_is_within(foreground, terminal->group) || (terminal->is_away && getpgid(foreground) < 0);
    return is_inner ? INNER_SHELL : OUTER_SHELL;
}

static void stop_self(void *unused)
{
    sigset_t none;

    (void)unused;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
}

/* The kernel discards SIGTSTP in an orphaned process group. A child finds out whether a shell could resume us. */
static bool tb_terminal_has_job_control(void)
{
    pid_t child = tb_spawn(&(struct tb_spawn){.prepare = stop_self});
    int status = 0;

    if (child < 0 || waitpid(child, &status, WUNTRACED) < 0 || !WIFSTOPPED(status))
        return false;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return true;
}

bool tb_terminal_request(struct tb_terminal *terminal)
{
    terminal->state = TB_TERMINAL_WANTED;
    if (find_holder(terminal) != OUTER_SHELL)
        return true;
    if (tb_terminal_has_job_control())
        return false;
    /* No `fg` will come. Once tbuild has left the session the build's group is orphaned, as it would be bare, and gets
     * errors from the terminal and no more stops. */
    setpgid(0, terminal->group); /* a group's leader cannot leave */
    if (setsid() < 0)
        setpgid(0, 0);
    return true;
}

static void lend(struct tb_terminal *terminal, uint64_t now_ms)
{
    tcsetpgrp(terminal->fd, terminal->group);
    killpg(terminal->group, SIGCONT);
    terminal->state = TB_TERMINAL_JUST_LENT;
    terminal->lent_ms = now_ms;
    terminal->is_away = true;
}

static void tb_terminal_take_back(struct tb_terminal *terminal)
{
    enum holder holder = find_holder(terminal);

    if (holder == BUILD || holder == INNER_SHELL)
        tcsetpgrp(terminal->fd, getpgrp());
    terminal->is_away = false;
    terminal->state = TB_TERMINAL_KEPT;
}

static bool is_raw_or_no_echo(const struct tb_terminal *terminal)
{
    struct termios mode;

    return tcgetattr(terminal->fd, &mode) == 0 && (mode.c_lflag & (ECHO | ICANON)) != (ECHO | ICANON);
}

void tb_terminal_update(struct tb_terminal *terminal, uint64_t active_ms, uint64_t now_ms)
{
    enum holder holder = find_holder(terminal);

    terminal->is_away = holder == BUILD || holder == INNER_SHELL;
    if (terminal->is_away && (terminal->state == TB_TERMINAL_KEPT || terminal->state == TB_TERMINAL_READ))
        terminal->state = TB_TERMINAL_LENT; /* a program that ignores SIGTTOU takes it without asking */
    if (terminal->state == TB_TERMINAL_WANTED && holder != INNER_SHELL && holder != OUTER_SHELL) {
        lend(terminal, now_ms); /* once the terminal is gone the build goes on, to meet the error */
    } else if (terminal->state == TB_TERMINAL_JUST_LENT && now_ms - terminal->lent_ms >= SETTLING_MS) {
        /* sudo and ssh catch the signal and then stop themselves, perhaps after the first SIGCONT. */
        killpg(terminal->group, SIGCONT);
        terminal->state = TB_TERMINAL_LENT;
    } else if (terminal->state == TB_TERMINAL_LENT && now_ms - terminal->lent_ms >= 2 * SETTLING_MS &&
               holder != INNER_SHELL && !is_raw_or_no_echo(terminal)) {
        tb_terminal_take_back(terminal);
        terminal->state = TB_TERMINAL_READ;
    } else if (terminal->state == TB_TERMINAL_READ && active_ms > terminal->lent_ms + SETTLING_MS) {
        terminal->state = TB_TERMINAL_KEPT;
    }
}

void tb_terminal_done(struct tb_terminal *terminal)
{
    tb_terminal_take_back(terminal);
    if (terminal->fd >= 0)
        close(terminal->fd);
}

/* ninja's jobs are in process groups of their own, so each process is signalled by itself. Returns whether any was. */
static bool stop_all(struct tb_scanner *scanner)
{
    const struct tb_tree *tree = tb_scan(scanner);
    bool any = false;

    for (size_t i = 0; i < tree->count; i++)
        if (tree->items[i].state != 'T')
            any |= tb_process_signal(&tree->items[i], SIGSTOP) == 0;
    return any;
}

/* Children go first, since a script under `set -m` that finds its command stopped goes on without it. */
static void continue_all(struct tb_scanner *scanner)
{
    const struct tb_tree *tree = tb_scan(scanner);

    for (size_t i = tree->count; i-- > 0;)
        tb_process_signal(&tree->items[i], SIGCONT);
}

void tb_suspend(struct tb_context *context, struct tb_scanner *scanner, struct tb_terminal *terminal)
{
    uint64_t before_ms = tb_now(context);

    if (!tb_terminal_has_job_control()) {
        killpg(terminal->group, SIGCONT); /* if the build has the terminal, the key has stopped it already */
        return;
    }
    for (int round = 0; round < MOST_STOP_ROUNDS && stop_all(scanner); round++)
        usleep(1000);
    tb_terminal_take_back(terminal);
    tb_console_pin(context->settings.console, NULL);
    raise(SIGSTOP);
    context->suspended_ms += tb_now(context) - before_ms;
    continue_all(scanner);
}
