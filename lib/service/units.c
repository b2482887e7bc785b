/* Questions to the manager about the units of configured builds. */
#include "manager.h"

#include <string.h>
#include <unistd.h>

#define UNIT_PREFIX "tbuild@"
#define UNIT_INTERFACE MANAGER_NAME ".Unit"

char *tb_build_unit(const char *name)
{
    return tb_format(UNIT_PREFIX "%s.service", name);
}

static char *build_of(const char *unit)
{
    const char *name = tb_after(unit, UNIT_PREFIX), *dot = name ? strrchr(name, '.') : NULL;

    return dot ? tb_strndup(name, dot - name) : NULL;
}

static char *unit_path(const char *unit)
{
    char *path = NULL;

    sd_bus_path_encode(MANAGER_PATH "/unit", unit, &path);
    return path;
}

static void read_list(sd_bus *bus, const char *path, const char *property, struct tb_strv *list)
{
    char **items = NULL;

    if (path)
        sd_bus_get_property_strv(bus, MANAGER_NAME, path, UNIT_INTERFACE, property, NULL, &items);
    for (char **item = items; item && *item; item++)
        tb_strv_take(list, *item);
    free(items);
}

void tb_unit_add_required_builds(const char *unit, struct tb_strv *names)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv required = {0}, earlier = {0};
    TB_CLEANUP(tb_bus_hang_up) sd_bus *bus = NULL;
    TB_AUTO_FREE char *path = unit_path(unit);

    if (tb_manager_connect(&bus) < 0)
        return;
    read_list(bus, path, "Requires", &required);
    read_list(bus, path, "Requisite", &required);
    read_list(bus, path, "BindsTo", &required);
    read_list(bus, path, "After", &earlier);
    for (size_t i = 0; i < required.count; i++)
        if (tb_after(required.items[i], UNIT_PREFIX) && tb_ends_with(required.items[i], ".service") &&
            tb_strv_has(&earlier, required.items[i]))
            tb_strv_take(names, build_of(required.items[i]));
}

bool tb_unit_is_inactive(const char *unit)
{
    TB_CLEANUP(tb_bus_hang_up) sd_bus *bus = NULL;
    TB_AUTO_FREE char *path = unit_path(unit), *state = NULL;

    if (path && tb_manager_connect(&bus) == 0)
        sd_bus_get_property_string(bus, MANAGER_NAME, path, UNIT_INTERFACE, "ActiveState", NULL, &state);
    return tb_equal(state, "inactive");
}

static void add_timers(sd_bus *bus, const char *scope, struct tb_timers *timers)
{
    sd_bus_message *reply = NULL;
    const char *unit, *path;

    if (sd_bus_call_method(bus, MANAGER, "ListUnitsByPatterns", NULL, &reply, "asas", 1, "active", 1,
                           UNIT_PREFIX "*.timer") < 0)
        return;
    sd_bus_message_enter_container(reply, 'a', "(ssssssouso)");
    while (sd_bus_message_read(reply, "(ssssssouso)", &unit, NULL, NULL, NULL, NULL, NULL, &path, NULL, NULL, NULL) >
           0) {
        uint64_t next_us = 0;

        sd_bus_get_property_trivial(bus, MANAGER_NAME, path, MANAGER_NAME ".Timer", "NextElapseUSecRealtime", NULL, 't',
                                    &next_us);
        timers->items = tb_resize(timers->items, timers->count + 1, sizeof *timers->items);
        timers->items[timers->count++] =
            (struct tb_timer){build_of(unit), scope, next_us == UINT64_MAX ? 0 : next_us / 1000000};
    }
    sd_bus_message_unref(reply);
}

void tb_timers_read(struct tb_timers *timers)
{
    TB_CLEANUP(tb_bus_hang_up) sd_bus *system = NULL, *own = NULL;

    if (sd_bus_open_system(&system) >= 0)
        add_timers(system, "system", timers);
    if (geteuid() != 0 && tb_manager_connect(&own) == 0)
        add_timers(own, "user", timers);
}

void tb_timers_done(struct tb_timers *timers)
{
    for (size_t i = 0; i < timers->count; i++)
        free(timers->items[i].name);
    free(timers->items);
}
