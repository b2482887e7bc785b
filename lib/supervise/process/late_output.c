#include "late_output.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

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

bool tb_has_draining_filter(const struct tb_tree *tree)
{
    for (size_t i = 0; i < tree->count; i++)
        if (is_draining(tree->items[i].pid))
            return true;
    return false;
}

const struct tb_process *tb_find_writer(const struct tb_tree *tree, int pipe_fd)
{
    ino_t output = pipe_at(getpid(), pipe_fd);

    for (const struct tb_process *process = tree->items; process < tree->items + tree->count; process++)
        if (pipe_at(process->pid, STDOUT_FILENO) == output || pipe_at(process->pid, STDERR_FILENO) == output)
            return process;
    return NULL;
}
