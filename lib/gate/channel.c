#include "tbuild/gate.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

socklen_t tb_gate_address(const char *name, enum tb_gate_route route, struct sockaddr_un *ret)
{
    *ret = (struct sockaddr_un){.sun_family = AF_UNIX};
    char *start = route == TB_GATE_ABSTRACT ? ret->sun_path + 1 : stpcpy(ret->sun_path, "/tmp/.");

    return stpcpy(start, name) - (char *)ret;
}

int tb_gate_peer(int fd, struct ucred *ret)
{
    socklen_t size = sizeof *ret;

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, ret, &size) < 0 ? -errno : 0;
}

uid_t tb_gate_own_user(void)
{
    return syscall(SYS_geteuid);
}

int tb_gate_send(int fd, const struct tb_gate_message *message)
{
    return TEMP_FAILURE_RETRY(send(fd, message, sizeof *message, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

int tb_gate_say(int fd, enum tb_gate_word word)
{
    return tb_gate_send(fd, &(struct tb_gate_message){.word = word});
}

int tb_gate_receive(int fd, struct tb_gate_message *ret)
{
    struct tb_gate_message message;
    ssize_t length = TEMP_FAILURE_RETRY(recv(fd, &message, sizeof message, MSG_TRUNC));

    if (length != sizeof message)
        return length < 0 && errno == EAGAIN ? -EAGAIN : -EPIPE;
    message.package_file[sizeof message.package_file - 1] = '\0';
    message.file[sizeof message.file - 1] = message.output[sizeof message.output - 1] = '\0';
    message.part_length = TB_MIN(message.part_length, sizeof message.part);
    *ret = message;
    return 0;
}
