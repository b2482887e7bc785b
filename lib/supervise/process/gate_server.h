/* gate_server.h: the socket on which the gate calls, and its connections. */
#ifndef TBUILD_SUPERVISE_GATE_SERVER_H
#define TBUILD_SUPERVISE_GATE_SERVER_H

#include "tbuild/gate.h"

#include <uv.h>

struct tb_client {
    pid_t pid;
    bool is_own_user; /* or else the paths that it names are not to be touched */
    int fd;
    void *data; /* the listener's */
    struct tb_gate_server *server;
    uv_poll_t poll;
};

/* `message` is NULL when the client has gone, which is the last that is heard of it. */
typedef void tb_on_call(void *data, struct tb_client *client, const struct tb_gate_message *message);

struct tb_gate_server {
    char name[TB_GATE_NAME_SIZE];
    struct sockaddr_un file; /* the address in /tmp */
    struct tb_listener {
        int fd; /* -1 where this route could not be opened */
        uv_poll_t poll;
        struct tb_gate_server *server;
    } listeners[TB_GATE_ROUTES];
    pid_t root; /* its descendants may call as any user */
    unsigned clients, most_clients;
    tb_on_call *on_call;
    void *data;
};

int tb_gate_server_open(struct tb_gate_server *server, uv_loop_t *loop, tb_on_call *on_call, void *data);
/* Hangs up on every client. The server must stay in place until the loop has run again. */
void tb_gate_server_close(struct tb_gate_server *server);

#endif
