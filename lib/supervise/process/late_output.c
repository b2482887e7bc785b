#include "late_output.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ANY_OUTPUT_MS = 500,
    SILENT_FILTER_MS = 10000, /* for a filter that has more to pass on, since it last did */
    LONGEST_WAIT_MS = 60000,
};

static struct tb_label path_of(pid_t pid, int fd)
{
    struct tb_label path;

    snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", (int)pid, fd);
    return path;
}

static ino_t pipe_at(pid_t pid, int fd)
{
    struct stat info;

    return stat(path_of(pid, fd).text, &info) == 0 && S_ISFIFO(info.st_mode) ? info.st_ino : 0;
}

/* Whether it reads a pipe that has data in it, or has been closed and so will end it. */
static bool is_draining(pid_t pid)
{
    ino_t input = pipe_at(pid, STDIN_FILENO);

    if (input == 0 || input == pipe_at(getpid(), STDIN_FILENO))
        return false;
    struct pollfd pipe = {open(path_of(pid, STDIN_FILENO).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC), POLLIN};
    bool draining = poll(&pipe, 1, 0) > 0;
    if (pipe.fd >= 0)
        close(pipe.fd);
    return draining;
}

bool tb_late_output_is_due(const struct tb_output *output, struct tb_scanner *scanner, uint64_t exited_ms, bool killed)
{
    uint64_t now_ms = tb_now(output->context);

    if (output->closed || now_ms - exited_ms < ANY_OUTPUT_MS)
        return !output->closed;
    if (killed || now_ms - exited_ms >= LONGEST_WAIT_MS ||
        now_ms - TB_MAX(exited_ms, output->active_ms) >= SILENT_FILTER_MS)
        return false;

    TB_WITH_BUILD_RIGHTS;
    const struct tb_tree *tree = tb_scan(scanner);
    for (size_t i = 0; i < tree->count; i++)
        if (is_draining(tree->items[i].pid))
            return true;
    return false;
}

void tb_late_output_note_writer(const struct tb_output *output, struct tb_scanner *scanner)
{
    if (output->closed)
        return;

    TB_WITH_BUILD_RIGHTS;
    const struct tb_tree *tree = tb_scan(scanner);
    ino_t pipe = pipe_at(getpid(), output->fd);
    for (size_t i = 0; i < tree->count; i++) {
        const struct tb_process *process = &tree->items[i];

        if (pipe_at(process->pid, STDOUT_FILENO) == pipe || pipe_at(process->pid, STDERR_FILENO) == pipe) {
            tb_note(output->context,
                    "%s (process %d) is still running; what it prints from now on goes only to the log", process->name,
                    (int)process->pid);
            return;
        }
    }
}
