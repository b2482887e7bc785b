/* logind blocks sleep for as long as the descriptor that it hands out stays open. */
#include "manager.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static int take_answer(sd_bus_message *reply, void *data, sd_bus_error *unused)
{
    struct tb_sleep_inhibitor *inhibitor = data;
    int fd;

    (void)unused;
    inhibitor->state = sd_bus_message_get_errno(reply) == EACCES ? TB_INHIBITOR_REFUSED : TB_INHIBITOR_UNAVAILABLE;
    if (sd_bus_message_is_method_error(reply, NULL) || sd_bus_message_read(reply, "h", &fd) <= 0)
        return 0;
    inhibitor->lock_fd = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    if (inhibitor->lock_fd >= 0)
        inhibitor->state = TB_INHIBITOR_HELD;
    return 0;
}

static int ask(struct tb_sleep_inhibitor *inhibitor)
{
    int status = sd_bus_open_system(&inhibitor->bus);

    if (status < 0)
        return status;
    return sd_bus_call_method_async(inhibitor->bus, NULL, "org.freedesktop.login1", "/org/freedesktop/login1",
                                    "org.freedesktop.login1.Manager", "Inhibit", take_answer, inhibitor, "ssss",
                                    "sleep", "tbuild", "A build is running", "block");
}

void tb_sleep_inhibitor_poll(struct tb_sleep_inhibitor *inhibitor)
{
    if (inhibitor->state == TB_INHIBITOR_UNASKED)
        inhibitor->state = ask(inhibitor) < 0 ? TB_INHIBITOR_UNAVAILABLE : TB_INHIBITOR_ASKING;
    while (inhibitor->state == TB_INHIBITOR_ASKING) {
        int progress = sd_bus_process(inhibitor->bus, NULL);

        if (progress == 0)
            return;
        if (progress < 0)
            inhibitor->state = TB_INHIBITOR_UNAVAILABLE;
    }
    tb_bus_hang_up(&inhibitor->bus);
}

/* sd-bus times the call out by itself. */
void tb_sleep_inhibitor_acquire(struct tb_sleep_inhibitor *inhibitor)
{
    for (tb_sleep_inhibitor_poll(inhibitor); inhibitor->state == TB_INHIBITOR_ASKING;
         tb_sleep_inhibitor_poll(inhibitor))
        sd_bus_wait(inhibitor->bus, UINT64_MAX);
}

void tb_sleep_inhibitor_done(struct tb_sleep_inhibitor *inhibitor)
{
    tb_bus_hang_up(&inhibitor->bus);
    if (inhibitor->state == TB_INHIBITOR_HELD)
        close(inhibitor->lock_fd);
    inhibitor->state = TB_INHIBITOR_UNASKED;
}
