/* Inside make and ninja: notices the moment at which the tool is certain to fail and only waits for its jobs.
 *
 * The tool stands still while the supervisor ends those jobs, and then takes a SIGTERM of its own. Only its handler
 * for that removes the output of every unfinished job, however the job died. It still exits as a failed build does,
 * not as an interrupted one, since its parent may tell the two apart. */
#include "preload.h"

#include <errno.h>
#include <libintl.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma weak on_exit

enum { NINJA_FAILED = 1, MAKE_FAILED = 2, NINJA_INTERRUPTED = 2, NINJA_1_13_INTERRUPTED = 130 };

static enum tb_program tool;
static pid_t tool_pid;
static uint64_t jobs_after_ticks;
static bool winding_up, interrupted;
static int failed_job_status;

/* ninja may act on a pending SIGTERM without taking it, and then puts back the handler that it found: this one. */
static void on_sigterm_outside_build(int number)
{
    if (winding_up)
        return;
    signal(number, SIG_DFL);
    raise(number);
}

/* After `make > >(tee log)` or `server & exec make`, it has children that are not its jobs. They are told apart by
 * their start times, which count in ticks, so the first job must wait for the next tick. */
static void note_inherited_children(void)
{
    siginfo_t child;

    if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) < 0)
        return;
    jobs_after_ticks = tb_uptime_ms() * sysconf(_SC_CLK_TCK) / 1000;
    usleep(1000000 / sysconf(_SC_CLK_TCK));
}

void watch_build_tool(enum tb_program program, char *const *arguments)
{
    if (program == TB_PROGRAM_NINJA && tb_ninja_keeps_going(arguments))
        return;
    tool = program;
    tool_pid = getpid();
    if (tool == TB_PROGRAM_NINJA && signal(SIGTERM, on_sigterm_outside_build) == SIG_IGN)
        signal(SIGTERM, SIG_IGN);
    note_inherited_children();
    tell_supervisor(TB_GATE_WATCHING);
}

/* Returns whether the jobs have been ended already. */
static bool report_failure(void)
{
    struct tb_gate_message message = {.word = TB_GATE_TOOL_FAILED, .jobs_after_ticks = jobs_after_ticks};
    enum tb_gate_word answer = getpid() == tool_pid ? consult_supervisor(message) : TB_GATE_CARRY_ON;

    winding_up = answer != TB_GATE_CARRY_ON;
    return answer == TB_GATE_JOBS_ENDED;
}

static void exit_with(int status)
{
    fflush(NULL);
    consult_supervisor((struct tb_gate_message){.word = TB_GATE_EXITING});
    _exit(status);
}

/* A failed child proves nothing in make: -k, -i, `-` and $(shell) all carry on, and a makefile can set the first two.
 * This message is printed only on its way out. */
static bool says_make_is_dying(const char *text)
{
    const char *message = dcgettext(NULL, "*** Waiting for unfinished jobs....", LC_MESSAGES);
    const char *rest = tb_after(text, program_invocation_short_name);

    if (!rest)
        return false;
    rest = tb_after(rest + strspn(rest, "[0123456789]"), ": ");
    return rest && tb_equal(tb_after(rest, message), "\n");
}

/* As in "make: *** [Makefile:2: a.c] Error 127", which has these marks in every language. */
static void report_failed_target(const char *text)
{
    const char *start = strstr(text, "*** ["), *end = start ? strchr(start, ']') : NULL;
    struct tb_gate_message message = {.word = TB_GATE_TARGET_FAILED};
    char inside[sizeof message.output]; /* make may be in a signal handler, so nothing is allocated */

    if (!end)
        return;
    start += strlen("*** [");
    snprintf(inside, sizeof inside, "%.*s", (int)(end - start), start);
    set_message_output(&message, strstr(inside, ": ") ? strstr(inside, ": ") + strlen(": ") : inside);
    consult_supervisor(message);
}

void note_error_text(const char *text)
{
    if (tool == TB_PROGRAM_MAKE && !winding_up)
        report_failed_target(text);
    if (tool != TB_PROGRAM_MAKE || winding_up || !says_make_is_dying(text))
        return;
    fflush(stderr);
    if (report_failure())
        raise(SIGTERM);
}

/* ninja's handler passes the signal on to its jobs. make's ends by sending itself the signal again. */
void note_signal(pid_t pid, int signal)
{
    interrupted |= winding_up;
    if (tool == TB_PROGRAM_MAKE && winding_up && pid == tool_pid && signal == SIGTERM)
        exit_with(MAKE_FAILED);
}

void note_unremoved_folder(const char *path)
{
    struct tb_gate_message message = {.word = TB_GATE_LEFT_FOLDER};

    if (tool != TB_PROGRAM_NINJA)
        return;
    set_message_output(&message, path);
    consult_supervisor(message);
}

static bool is_failure_to_ninja(int status)
{
    if (WIFEXITED(status))
        return WEXITSTATUS(status) != 0;
    return WTERMSIG(status) != SIGINT && WTERMSIG(status) != SIGTERM && WTERMSIG(status) != SIGHUP;
}

/* ninja holds the signal back until it has printed the failure. Whatever else bears its name may not. */
static bool defers_sigterm(void)
{
    sigset_t blocked;

    return sigprocmask(SIG_BLOCK, NULL, &blocked) == 0 && sigismember(&blocked, SIGTERM);
}

/* From 1.13 ninja exits with the status of the job that failed. Its status for an interruption tells which it is. */
static void on_ninja_exit(int status, void *data)
{
    (void)data;
    if (status == NINJA_1_13_INTERRUPTED)
        exit_with(failed_job_status);
    exit_with(status == NINJA_INTERRUPTED && interrupted ? NINJA_FAILED : status);
}

void note_reaped_child(int status)
{
    if (tool != TB_PROGRAM_NINJA || winding_up || !is_failure_to_ninja(status) || !defers_sigterm())
        return;
    failed_job_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    interrupted = report_failure();
    if (winding_up && on_exit(on_ninja_exit, NULL) == 0 && interrupted)
        raise(SIGTERM);
}
