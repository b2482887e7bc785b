#include "doorway.h"
#include "tbuild/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SPARE_DESCRIPTORS = 64, BACKLOG = 4096, MOST_CALLERS = 65536 };

static void on_knock(uv_poll_t *poll, int status, int events);

static void set_listening(struct tb_doorway *doorway, bool listening)
{
    for (struct tb_listener *listener = doorway->listeners; listener < doorway->listeners + TB_GATE_ROUTES; listener++)
        if (listener->fd >= 0 && !uv_is_closing((uv_handle_t *)&listener->poll))
            uv_poll_start(&listener->poll, listening ? UV_READABLE : 0, on_knock);
}

static void free_caller(uv_handle_t *handle)
{
    free(handle->data);
}

static void hang_up(struct tb_caller *caller)
{
    struct tb_doorway *doorway = caller->doorway;

    doorway->on_call(doorway->data, caller, NULL);
    uv_close((uv_handle_t *)&caller->poll, free_caller);
    close(caller->fd);
    if (doorway->callers-- == doorway->most_callers)
        set_listening(doorway, true);
}

static void on_message(uv_poll_t *poll, int status, int events)
{
    struct tb_caller *caller = poll->data;
    struct tb_gate_message message;
    int received;

    (void)events;
    while ((received = tb_gate_receive(caller->fd, &message)) == 0)
        caller->doorway->on_call(caller->doorway->data, caller, &message);
    if (received != -EAGAIN || status < 0)
        hang_up(caller);
}

/* Only root could signal another user's job. */
static bool is_part_of_build(const struct tb_doorway *doorway, pid_t pid)
{
    struct tb_process process = {.parent = pid};

    while (process.parent > 0 && process.parent != doorway->root && tb_process_read(process.parent, &process) == 0)
        continue;
    return tb_gate_own_user() == 0 && process.parent > 0 && process.parent == doorway->root;
}

/* Under a bare `make -j` there can be more jobs than descriptors. The rest wait to be accepted. */
static void on_knock(uv_poll_t *poll, int status, int events)
{
    struct tb_listener *listener = poll->data;
    struct tb_doorway *doorway = listener->doorway;
    int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct ucred peer = {.uid = -1};

    (void)status, (void)events;
    if (fd < 0)
        return;
    tb_gate_peer(fd, &peer);
    struct tb_caller *caller = tb_alloc(sizeof *caller);
    *caller = (struct tb_caller){
        .pid = peer.pid, .is_own_user = peer.uid == tb_gate_own_user(), .fd = fd, .doorway = doorway};
    if ((!caller->is_own_user && !is_part_of_build(doorway, peer.pid)) ||
        uv_poll_init(poll->loop, &caller->poll, fd) < 0) {
        close(fd);
        free(caller);
        return;
    }
    caller->poll.data = caller;
    uv_poll_start(&caller->poll, UV_READABLE, on_message);
    if (++doorway->callers == doorway->most_callers)
        set_listening(doorway, false);
    on_message(&caller->poll, 0, UV_READABLE);
}

static int open_listener(struct tb_doorway *doorway, uv_loop_t *loop, enum tb_gate_route route)
{
    struct tb_listener *listener = &doorway->listeners[route];
    struct sockaddr_un address;
    socklen_t length = tb_gate_address(doorway->name, route, &address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    mode_t mask = umask(0); /* it is the caller that is checked */
    bool listening = fd >= 0 && bind(fd, (struct sockaddr *)&address, length) == 0 && listen(fd, BACKLOG) == 0;
    int status = listening ? uv_poll_init(loop, &listener->poll, fd) : -errno;
    umask(mask);

    if (status < 0 && fd >= 0)
        close(fd);
    listener->fd = status < 0 ? -1 : fd;
    listener->doorway = doorway;
    listener->poll.data = listener;
    return status;
}

int tb_doorway_open(struct tb_doorway *doorway, uv_loop_t *loop, tb_on_call *on_call, void *data)
{
    struct rlimit descriptors;

    getrlimit(RLIMIT_NOFILE, &descriptors);
    *doorway = (struct tb_doorway){.on_call = on_call, .data = data};
    doorway->most_callers = TB_CLAMP(tb_less(descriptors.rlim_cur, SPARE_DESCRIPTORS), 8, MOST_CALLERS);
    snprintf(doorway->name, sizeof doorway->name, "tbuild-%d-%" PRIx64, (int)getpid(), uv_hrtime());

    int status = open_listener(doorway, loop, TB_GATE_ABSTRACT);
    if (status < 0)
        return status;
    open_listener(doorway, loop, TB_GATE_IN_TMP); /* only sandboxes need it */
    set_listening(doorway, true);
    return 0;
}

void tb_doorway_remove_file(const struct tb_doorway *doorway)
{
    struct sockaddr_un address;

    tb_gate_address(doorway->name, TB_GATE_IN_TMP, &address);
    unlink(address.sun_path);
}

static void hang_up_if_caller(uv_handle_t *handle, void *data)
{
    (void)data;
    if (handle->type == UV_POLL && ((uv_poll_t *)handle)->poll_cb == on_message && !uv_is_closing(handle))
        hang_up(handle->data);
}

void tb_doorway_close(struct tb_doorway *doorway)
{
    uv_walk(doorway->listeners[TB_GATE_ABSTRACT].poll.loop, hang_up_if_caller, NULL);
    tb_doorway_remove_file(doorway);
    for (struct tb_listener *listener = doorway->listeners; listener < doorway->listeners + TB_GATE_ROUTES;
         listener++) {
        if (listener->fd >= 0) {
            uv_close((uv_handle_t *)&listener->poll, NULL);
            close(listener->fd);
        }
    }
}
