/* Finding the service manager, and what it knows of the machine. */
#include "manager.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

enum { ANSWER_LIMIT_US = 2 * 1000 * 1000 };

/* After su or sudo -u, XDG_RUNTIME_DIR is missing or another user's. */
char *tb_manager_runtime_folder(void)
{
    const char *named = getenv("XDG_RUNTIME_DIR");

    if (geteuid() == 0)
        return tb_strdup("/run");
    return named && access(named, W_OK) == 0 ? tb_strdup(named) : tb_format("/run/user/%u", (unsigned)geteuid());
}

void tb_bus_hang_up(sd_bus **bus)
{
    sd_bus_close(*bus);
    *bus = sd_bus_unref(*bus);
}

static int connect_to(const char *folder, const char *socket, bool through_broker, sd_bus **ret)
{
    TB_AUTO_FREE char *address = tb_format("unix:path=%s/%s", folder, socket);
    sd_bus *bus = NULL;
    int status = sd_bus_new(&bus);

    if (status >= 0)
        status = sd_bus_set_address(bus, address);
    if (status >= 0)
        status = sd_bus_set_bus_client(bus, through_broker);
    if (status >= 0)
        status = sd_bus_start(bus);
    if (status >= 0)
        *ret = bus;
    else
        tb_bus_hang_up(&bus);
    return TB_MIN(status, 0);
}

/* A desktop's session bus need not lead to the manager, and Ubuntu 18.04 may have no user bus at all: there the
 * manager's own socket serves, as it does for systemctl. */
int tb_manager_connect(sd_bus **ret)
{
    if (geteuid() == 0)
        return sd_bus_open_system(ret) < 0 ? -ENOTCONN : 0;

    TB_AUTO_FREE char *folder = tb_manager_runtime_folder();
    bool connected =
        connect_to(folder, "bus", true, ret) == 0 || connect_to(folder, "systemd/private", false, ret) == 0;
    return connected ? 0 : -ENOTCONN;
}

bool tb_user_lingers(void)
{
    const struct passwd *account = getpwuid(geteuid());

    if (!account || account->pw_uid == 0)
        return account != NULL;

    TB_AUTO_FREE char *path = tb_format("/var/lib/systemd/linger/%s", account->pw_name);
    return access(path, F_OK) == 0;
}

/* Takes the connection. */
static bool is_in_state(sd_bus *bus, const char *states)
{
    sd_bus_message *call = NULL, *reply = NULL;
    const char *state = NULL;

    if (sd_bus_message_new_method_call(bus, &call, MANAGER_NAME, MANAGER_PATH, "org.freedesktop.DBus.Properties",
                                       "Get") >= 0 &&
        sd_bus_message_append(call, "ss", MANAGER_INTERFACE, "SystemState") >= 0 &&
        sd_bus_call(bus, call, ANSWER_LIMIT_US, NULL, &reply) >= 0)
        sd_bus_message_read(reply, "v", "s", &state);

    bool is_in_one = state && tb_is_one_of(state, states);
    sd_bus_message_unref(reply);
    sd_bus_message_unref(call);
    tb_bus_hang_up(&bus);
    return is_in_one;
}

bool tb_manager_is_starting(void)
{
    TB_AUTO_FREE char *folder = tb_manager_runtime_folder();
    sd_bus *bus;

    return connect_to(folder, "systemd/private", false, &bus) == 0 && is_in_state(bus, "initializing starting");
}

bool tb_manager_is_stopping(void)
{
    sd_bus *bus;

    if (sd_bus_open_system(&bus) >= 0 && is_in_state(bus, "stopping"))
        return true;
    if (geteuid() == 0)
        return false;

    /* The user's bus is among the first things to go. */
    TB_AUTO_FREE char *folder = tb_manager_runtime_folder();
    return connect_to(folder, "systemd/private", false, &bus) == 0 && is_in_state(bus, "stopping");
}
