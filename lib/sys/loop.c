#include "tbuild/sys.h"

#include <poll.h>
#include <uv.h>

enum { HEARTBEAT_MS = 1000 };

static const int cancelling[] = {SIGINT, SIGTERM, SIGQUIT};

static struct {
    uv_loop_t loop;
    bool started;
    uv_signal_t child, suspension, cancellations[TB_COUNT(cancelling)];
    int cancel_signal;
    void (*listener)(void *, int);
    void *data;
    void (*beat)(void *);
    void *beat_data;
} state;

static void on_signal(uv_signal_t *handle, int signal)
{
    if (handle == &state.child) /* it only ends a wait */
        return;
    if (state.listener)
        state.listener(state.data, signal);
    else if (signal != SIGTSTP)
        tb_cancel_by(signal);
}

uv_loop_t *tb_loop(void)
{
    if (state.started)
        return &state.loop;
    tb_inherited_save();
    if (uv_loop_init(&state.loop) < 0)
        return NULL;
    state.started = true;
    for (size_t i = 0; i < TB_COUNT(cancelling); i++)
        uv_signal_init(&state.loop, &state.cancellations[i]);
    uv_signal_init(&state.loop, &state.suspension);
    uv_signal_init(&state.loop, &state.child);
    uv_signal_start(&state.child, on_signal, SIGCHLD);
    uv_run(&state.loop, UV_RUN_NOWAIT); /* only now does its descriptor show signals */
    return &state.loop;
}

void tb_loop_wait(int fd, uint64_t timeout_ms)
{
    struct pollfd fds[] = {{fd, POLLIN}, {state.started ? uv_backend_fd(&state.loop) : -1, POLLIN}};

    if (state.beat)
        state.beat(state.beat_data);
    poll(fds, TB_COUNT(fds), TB_MIN(timeout_ms, state.beat ? HEARTBEAT_MS : INT32_MAX));
    tb_cancel_signal();
}

void tb_loop_set_heartbeat(void (*beat)(void *), void *data)
{
    state.beat = beat;
    state.beat_data = data;
}

void tb_signals_catch(void)
{
    for (size_t i = 0; i < TB_COUNT(cancelling) && tb_loop(); i++)
        uv_signal_start(&state.cancellations[i], on_signal, cancelling[i]);
}

int tb_signals_release(void)
{
    int signal = tb_cancel_signal();

    for (size_t i = 0; i < TB_COUNT(cancelling) && state.started; i++)
        uv_signal_stop(&state.cancellations[i]);
    return signal;
}

int tb_cancel_signal(void)
{
    if (state.started)
        uv_run(&state.loop, UV_RUN_NOWAIT);
    return state.cancel_signal;
}

bool tb_cancel_by(int signal)
{
    bool is_first = state.cancel_signal == 0;

    if (is_first)
        state.cancel_signal = signal;
    return is_first;
}

void tb_signals_listen(void (*listener)(void *, int), void *data)
{
    state.listener = listener;
    state.data = data;
    if (listener)
        uv_signal_start(&state.suspension, on_signal, SIGTSTP);
    else
        uv_signal_stop(&state.suspension);
}
