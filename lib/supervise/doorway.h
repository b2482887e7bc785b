/* doorway.h: the socket on which the gate calls, and its connections. */
#ifndef TBUILD_SUPERVISE_DOORWAY_H
#define TBUILD_SUPERVISE_DOORWAY_H

#include "tbuild/gate.h"

#include <uv.h>

struct tb_caller {
    pid_t pid;
    bool is_own_user; /* or else the paths that it names are not to be touched */
    int fd;
    void *data; /* the listener's */
    struct tb_doorway *doorway;
    uv_poll_t poll;
};

/* `message` is NULL when the caller has gone, which is the last that is heard of it. */
typedef void tb_on_call(void *data, struct tb_caller *caller, const struct tb_gate_message *message);

struct tb_doorway {
    char name[TB_GATE_NAME_SIZE];
    struct tb_listener {
        int fd; /* -1 where this route could not be opened */
        uv_poll_t poll;
        struct tb_doorway *doorway;
    } listeners[TB_GATE_ROUTES];
    pid_t root; /* its descendants may call as any user */
    unsigned callers, most_callers;
    tb_on_call *on_call;
    void *data;
};

int tb_doorway_open(struct tb_doorway *doorway, uv_loop_t *loop, tb_on_call *on_call, void *data);
void tb_doorway_remove_file(const struct tb_doorway *doorway);
/* Hangs up on every caller. The doorway must stay in place until the loop has run again. */
void tb_doorway_close(struct tb_doorway *doorway);

#endif
