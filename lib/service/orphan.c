/* Where there is no manager, the caller stands in for one until the service is ready, and then leaves it. */
#include "tbuild/service.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MS = 100 };

/* Binds to an abstract address of the kernel's choosing, and names it as NOTIFY_SOCKET would. */
static int listen_for_notice(int fd, char **ret_name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t length = sizeof address;

    if (bind(fd, (struct sockaddr *)&address, sizeof address.sun_family) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &length) < 0)
        return -errno;
    *ret_name = tb_format("@%s", address.sun_path + 1);
    return 0;
}

static void play_manager(void *socket_name)
{
    tb_unset_manager_variables();
    setenv("NOTIFY_SOCKET", socket_name, true);
    setenv("SYSTEMD_EXEC_PID", tb_format("%d", (int)getpid()), true);
}

/* A service's first message is READY=1. One that ends quickly has sent it before it ends. */
static int await_notice(int fd, pid_t service)
{
    for (;;) {
        bool ended = waitpid(service, NULL, WNOHANG) != 0;

        if (poll(&(struct pollfd){fd, POLLIN}, 1, ended ? 0 : POLL_MS) > 0)
            return 0;
        if (ended)
            return -ECHILD;
    }
}

int tb_orphan_start(const char *program, char *const *arguments)
{
    char *socket_name = NULL;
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -errno;
    int status = listen_for_notice(fd, &socket_name);
    if (socket_name) {
        pid_t service =
            tb_spawn(&(struct tb_spawn){arguments, program, .input = TB_DEV_NULL, .output = TB_DEV_NULL,
                                        .group = TB_NEW_SESSION, .prepare = play_manager, .data = socket_name});

        status = service < 0 ? service : await_notice(fd, service);
    }
    close(fd);
    free(socket_name);
    return status;
}
