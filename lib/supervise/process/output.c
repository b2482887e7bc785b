#include "output.h"

#include <string.h>
#include <unistd.h>

enum {
    CHUNK_SIZE = 65536,
    MOST_DRAINED = 32, /* chunks: more than any pipe holds, yet an end for a writer that never stops */
};

static uint64_t count_lines(const char *bytes, size_t length)
{
    uint64_t lines = 0;

    for (const char *end = bytes + length; (bytes = memchr(bytes, '\n', end - bytes)); bytes++)
        lines++;
    return lines;
}

static void announce_room(void *output)
{
    uv_async_send(&((struct tb_output *)output)->room);
}

/* Returns whether there may be more. While the log is behind, the build waits, as it would for a log of its own. */
static bool read_output(struct tb_output *output)
{
    struct tb_console *console = output->context->settings.console;
    char chunk[CHUNK_SIZE];
    size_t room = tb_console_room(console, announce_room, output);
    ssize_t length = room > 0 ? read(output->fd, chunk, TB_MIN(room, sizeof chunk)) : -1;

    if (room == 0 || length == 0)
        uv_poll_stop(&output->poll);
    if (length == 0 && !output->closed)
        tb_wake_at(output->context, 0);
    output->closed |= length == 0;
    if (length <= 0)
        return false;
    tb_console_output(console, chunk, length);
    output->lines += count_lines(chunk, length);
    output->active_ms = tb_now(output->context);
    tb_diagnoser_feed(output->diagnoser, chunk, length);
    return true;
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    read_output(poll->data);
}

static void on_room(uv_async_t *room)
{
    uv_poll_start(&((struct tb_output *)room->data)->poll, UV_READABLE, on_readable);
}

void tb_output_open(struct tb_output *output, struct tb_context *context, int fd, struct tb_diagnoser *diagnoser)
{
    *output = (struct tb_output){context, diagnoser, fd, .active_ms = tb_now(context)};
    uv_poll_init(tb_loop(), &output->poll, fd);
    uv_async_init(tb_loop(), &output->room, on_room);
    output->poll.data = output->room.data = output;
    on_room(&output->room);
}

void tb_output_drain(struct tb_output *output)
{
    for (int i = 0; i < MOST_DRAINED && read_output(output); i++)
        continue;
}

void tb_output_set_signalling(struct tb_output *output, bool signalling)
{
    tb_output_drain(output);
    tb_diagnoser_set_signalling(output->diagnoser, signalling);
}

void tb_output_close(struct tb_output *output)
{
    int chunks = 0;

    do
        tb_disk_await();
    while (chunks++ < MOST_DRAINED && read_output(output));
    uv_close((uv_handle_t *)&output->poll, NULL);
    uv_close((uv_handle_t *)&output->room, NULL);
}
