/* Hands the build's output to the console and to the diagnosis. */
#include "../supervisor.h"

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

/* Returns whether there may be more. */
static bool read_output(struct tb_supervisor *supervisor)
{
    struct tb_attempt *attempt = &supervisor->attempt;
    struct tb_console *console = supervisor->settings.console;
    char chunk[CHUNK_SIZE];
    ssize_t length = read(attempt->reaper.output_fd, chunk, sizeof chunk);

    if (length <= 0) {
        attempt->output_closed |= length == 0;
        return false;
    }
    bool was_logging = tb_console_log_error(console) == 0;
    tb_console_output(console, chunk, length);
    if (was_logging && tb_console_log_error(console) < 0)
        tb_note(supervisor, "the log ends early: %s", strerror(-tb_console_log_error(console)));
    supervisor->log_lines += count_lines(chunk, length);
    attempt->active_ms = tb_now(supervisor);
    tb_diagnoser_feed(attempt->diagnoser, chunk, length);
    return true;
}

void tb_output_drain(struct tb_supervisor *supervisor)
{
    for (int i = 0; i < MOST_DRAINED && read_output(supervisor); i++)
        continue;
}

void tb_output_on_readable(uv_poll_t *poll, int status, int events)
{
    struct tb_supervisor *supervisor = poll->data;

    (void)status, (void)events;
    read_output(supervisor);
    if (supervisor->attempt.output_closed) {
        uv_poll_stop(poll);
        tb_attempt_step(supervisor);
    }
}
