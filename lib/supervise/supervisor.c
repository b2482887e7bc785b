/* What lasts from one attempt to the next: the loop, its clock and signals, and the figures. */
#include "supervisor.h"
#include "process/variables.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const int handled_signals[] = {SIGINT, SIGTERM, SIGQUIT, SIGTSTP};

uint64_t tb_now(struct tb_supervisor *supervisor)
{
    uv_update_time(&supervisor->loop);
    return uv_now(&supervisor->loop) - supervisor->began_ms - supervisor->suspended_ms;
}

static void on_timer(uv_timer_t *timer)
{
    tb_attempt_step(timer->data);
}

/* There is one timer. Each part asks for its next step, and the earliest wins. */
void tb_wake_at(struct tb_supervisor *supervisor, uint64_t due_ms)
{
    if (uv_is_active((uv_handle_t *)&supervisor->timer) && supervisor->timer_due_ms <= due_ms)
        return;
    supervisor->timer_due_ms = due_ms;
    /* Never 0: a timer that keeps restarting with that would keep older versions of libuv from ever polling. */
    uv_timer_start(&supervisor->timer, on_timer, TB_MAX(tb_less(due_ms, tb_now(supervisor)), 1), 0);
}

static char *announce(struct tb_supervisor *supervisor, enum tb_event_level level, const char *format, va_list values)
{
    struct tb_buf text = {0};

    tb_buf_vprintf(&text, format, values);
    supervisor->settings.on_event(supervisor->settings.data, level, tb_buf_text(&text));
    return tb_buf_take(&text);
}

void tb_tell(struct tb_supervisor *supervisor, enum tb_event_level level, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    free(announce(supervisor, level, format, values));
    va_end(values);
}

void tb_note(struct tb_supervisor *supervisor, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    tb_strv_take(&supervisor->notes, announce(supervisor, TB_EVENT_NOTABLE, format, values));
    va_end(values);
}

static void on_signal(uv_signal_t *handle, int signal)
{
    tb_control_on_signal(handle->data, signal);
}

static void on_call(void *supervisor, struct tb_client *client, const struct tb_gate_message *message)
{
    if (message && message->word == TB_GATE_PROMPTING) {
        tb_control_offer_terminal(supervisor);
        tb_gate_say(client->fd, TB_GATE_CARRY_ON);
    }
    tb_doom_on_call(supervisor, client, message);
    tb_jobs_on_call(supervisor, client, message);
}

static void open_gate(struct tb_supervisor *supervisor)
{
    static const char fallback[] = "it is as under --no-gate";

    supervisor->gate = tb_variables_find_gate(supervisor->settings.state_folder);
    if (!supervisor->gate) {
        tb_note(supervisor, "the gate library is not installed beside this program; %s", fallback);
        return;
    }
    int status = tb_gate_server_open(&supervisor->server, &supervisor->loop, on_call, supervisor);
    if (status < 0) {
        tb_note(supervisor, "cannot listen for the gate (%s); %s", strerror(-status), fallback);
        free(supervisor->gate);
        supervisor->gate = NULL;
    }
}

static void recover_tree(struct tb_supervisor *supervisor)
{
    struct tb_strv removed = {0};

    supervisor->unfinished = tb_unfinished_open(supervisor->settings.state_folder, supervisor->settings.tree, &removed);
    for (size_t i = 0; i < removed.count; i++)
        tb_tell(supervisor, TB_EVENT_NOTABLE, "removed %s: an interrupted build left it half written",
                removed.items[i]);
    tb_strv_done(&removed);
}

int tb_supervisor_new(const struct tb_supervision *settings, struct tb_supervisor **ret)
{
    struct tb_supervisor *supervisor = tb_alloc(sizeof *supervisor);
    int status = uv_loop_init(&supervisor->loop);

    if (status < 0) {
        free(supervisor);
        return status;
    }
    supervisor->settings = *settings;
    supervisor->began_ms = uv_now(&supervisor->loop);
    uv_timer_init(&supervisor->loop, &supervisor->timer);
    supervisor->timer.data = supervisor;
    for (size_t i = 0; i < TB_COUNT(handled_signals); i++) {
        uv_signal_init(&supervisor->loop, &supervisor->signals[i]);
        supervisor->signals[i].data = supervisor;
        uv_signal_start(&supervisor->signals[i], on_signal, handled_signals[i]);
    }
    supervisor->memory = tb_memory_reader_new("");
    supervisor->governor = tb_governor_new(settings->memory_kib, tb_orders_obey, supervisor);
    supervisor->sizes = tb_job_history_open(settings->state_folder, settings->tree);
    recover_tree(supervisor);
    if (settings->use_gate)
        open_gate(supervisor);
    if (!supervisor->gate && settings->memory_kib > 0)
        tb_note(supervisor, "without the gate, --memory holds no job back, and is only reported if it is passed; jobs "
                            "are still paused if the machine itself is about to run out of memory");
    *ret = supervisor;
    return 0;
}

bool tb_supervisor_is_cancelled(struct tb_supervisor *supervisor)
{
    uv_run(&supervisor->loop, UV_RUN_NOWAIT); /* for a signal that has come since the attempt */
    return supervisor->cancelled;
}

void tb_supervisor_describe(const struct tb_supervisor *supervisor, json_t *report)
{
    struct tb_governor_state state = tb_governor_state(supervisor->governor);

    tb_stats_describe(&supervisor->stats, &state, supervisor->settings.memory_kib, report);
    json_object_set_new(report, "notes", tb_json_texts(supervisor->notes.items));
}

void tb_supervisor_free(struct tb_supervisor *supervisor)
{
    if (!supervisor)
        return;
    if (supervisor->gate)
        tb_gate_server_close(&supervisor->server);
    for (size_t i = 0; i < TB_COUNT(handled_signals); i++)
        uv_close((uv_handle_t *)&supervisor->signals[i], NULL);
    uv_close((uv_handle_t *)&supervisor->timer, NULL);
    uv_run(&supervisor->loop, UV_RUN_DEFAULT);
    uv_loop_close(&supervisor->loop);

    tb_unfinished_free(supervisor->unfinished);
    tb_job_history_free(supervisor->sizes);
    tb_governor_free(supervisor->governor);
    tb_memory_reader_free(supervisor->memory);
    tb_strv_done(&supervisor->notes);
    free(supervisor->gate);
    free(supervisor);
}
