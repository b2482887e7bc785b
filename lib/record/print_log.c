#include "tbuild/record.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum { FOLLOW_POLL_MS = 200, TERMINAL_BACKLOG = 8192 };

static int copy_rest(int fd)
{
    char chunk[65536];
    ssize_t got;

    while ((got = read(fd, chunk, sizeof chunk)) > 0) {
        int status = tb_write_all(STDOUT_FILENO, chunk, got);

        if (status < 0)
            return status;
    }
    return got < 0 ? -errno : 0;
}

/* Someone who looks in on a build does not want hours of it scrolled past first. */
static void skip_to_last_lines(int fd)
{
    char byte = 0;

    if (lseek(fd, -TERMINAL_BACKLOG, SEEK_END) <= 0)
        return;
    while (byte != '\n' && read(fd, &byte, 1) == 1)
        continue;
}

/* Sleeps, unless the reader has gone, as in "tbuild log -f | grep -m1 error". */
static bool reader_stays(void)
{
    return poll(&(struct pollfd){STDOUT_FILENO}, 1, FOLLOW_POLL_MS) <= 0;
}

static int follow_log(int fd, const char *folder)
{
    if (isatty(STDOUT_FILENO))
        skip_to_last_lines(fd);
    for (;;) {
        bool live = tb_record_is_live(folder); /* first, so that the last lines are not missed */
        int status = copy_rest(fd);

        if (status < 0 || !live || !reader_stays())
            return status;
    }
}

int tb_record_print_log(const char *folder, bool follow)
{
    int fd = tb_record_open_log(folder);

    if (fd < 0)
        return fd;
    int status = follow ? follow_log(fd, folder) : copy_rest(fd);
    close(fd);
    return status;
}
