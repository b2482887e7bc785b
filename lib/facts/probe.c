/* These fork by hand: uv_spawn can neither run a function nor make a process group, and needs a loop that does not
 * exist yet. */
#include "probe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUTPUT_LIMIT = 1 << 20, OUTPUT_POLL_MS = 50, EXIT_POLL_MS = 1, KILL_GRACE_MS = 100 };

static void become_child(int output, const char *directory)
{
    int nothing = open("/dev/null", O_RDONLY);

    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
        chdir(directory) < 0)
        _exit(EXIT_FAILURE);
}

/* Returns true in the child. */
static bool fork_probe(struct probe *probe, const struct probe_setting *setting)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    pid_t pid = fork();
    if (pid == 0) {
        become_child(ends[1], setting->directory);
        return true;
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    setpgid(pid, pid); /* as the child does: either may come first */
    *probe = (struct probe){.pid = pid, .fd = ends[0], .deadline_ms = tb_clock_ms() + setting->limit_ms};
    return false;
}

void probe_start(struct probe *probe, const struct probe_setting *setting, const char *const *words)
{
    if (!words[0] || !fork_probe(probe, setting))
        return;
    execvpe(words[0], (char *const *)words, setting->vars->items);
    _exit(EXIT_FAILURE);
}

void probe_start_function(struct probe *probe, const struct probe_setting *setting, void (*function)(void))
{
    if (!fork_probe(probe, setting))
        return;
    function();
    _exit(EXIT_SUCCESS);
}

/* Waits a little for output, and returns whether there was any. */
static bool read_output(struct probe *probe, int wait_ms)
{
    char chunk[4096];

    if (poll(&(struct pollfd){.fd = probe->fd, .events = POLLIN}, 1, wait_ms) <= 0)
        return false;
    ssize_t got = probe->output.length < OUTPUT_LIMIT ? read(probe->fd, chunk, sizeof chunk) : 0;
    if (got > 0) {
        tb_buf_add(&probe->output, chunk, got);
    } else if (got == 0 || errno != EINTR) {
        close(probe->fd);
        probe->fd = -1;
    }
    return got > 0;
}

/* Leaves it unreaped, so that its process group's id cannot be reused. */
static bool has_exited(const struct probe *probe)
{
    siginfo_t info = {0};

    return waitid(P_PID, probe->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid == probe->pid;
}

static bool is_interrupted(void)
{
    sigset_t pending;

    return sigpending(&pending) == 0 && (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}

/* Past the deadline it still takes what is waiting in the pipe, since another probe may have used up the time. */
static bool exits_by(struct probe *probe, uint64_t deadline_ms)
{
    for (;;) {
        bool exited = has_exited(probe), over = exited || tb_clock_ms() >= deadline_ms || is_interrupted();

        if (!read_output(probe, over ? 0 : probe->fd < 0 ? EXIT_POLL_MS : OUTPUT_POLL_MS) && over)
            return exited;
    }
}

static void end_probe(struct probe *probe)
{
    kill(-probe->pid, SIGKILL);
    /* One that is stuck inside a driver does not die even of that. */
    for (int waited_ms = 0; waitpid(probe->pid, &probe->wait_status, WNOHANG) == 0 && waited_ms < KILL_GRACE_MS;
         waited_ms += EXIT_POLL_MS)
        poll(NULL, 0, EXIT_POLL_MS);
    if (probe->fd >= 0)
        close(probe->fd);
    probe->pid = 0;
}

const char *probe_finish(struct probe *probe)
{
    sigset_t stops, before;

    if (probe->pid > 0) {
        /* A request to stop is held back until it has been seen here, and then reaches its handler. */
        sigemptyset(&stops);
        sigaddset(&stops, SIGINT);
        sigaddset(&stops, SIGTERM);
        pthread_sigmask(SIG_BLOCK, &stops, &before);
        probe->cut_short = !exits_by(probe, probe->deadline_ms);
        end_probe(probe);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    return tb_buf_text(&probe->output);
}

const char *probe_answer(struct probe *probe)
{
    const char *output = probe_finish(probe);

    return probe->cut_short || probe->wait_status != 0 ? "" : output;
}

void probe_done(struct probe *probe)
{
    probe->deadline_ms = 0;
    probe_finish(probe);
    tb_buf_done(&probe->output);
}
