#include "variables.h"
#include "tbuild/gate.h"
#include "tbuild/sys.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_file(const char *folder, const char *name)
{
    TB_AUTO_FREE char *path = tb_format("%s/%s", folder, name);
    return access(path, R_OK) == 0;
}

static char *find_gate_folder(void)
{
    static const char *const places[] = {TB_GATE_FROM_PROGRAM, "../../lib/gate" /* in a build folder */};
    char *program = tb_own_program(), *found = NULL;
    const char *program_folder = program ? dirname(program) : NULL;

    for (size_t i = 0; i < TB_COUNT(places) && program && !found; i++) {
        TB_AUTO_FREE char *folder = tb_format("%s/%s", *places[i] == '/' ? "" : program_folder, places[i]);

        if (has_file(folder, "gate.so"))
            found = realpath(folder, NULL);
    }
    free(program);
    return found;
}

static bool can_be_preloaded(const char *path)
{
    return !strpbrk(path, " :$");
}

/* Only a link that is our own will do: whoever controls it runs code in the build. */
static char *link_below(const char *parent, const char *folder)
{
    char *link = tb_format("%s/tbuild-gate-%u-%016" PRIx64, parent, (unsigned)geteuid(), tb_hash(folder));
    struct stat info;
    bool made = can_be_preloaded(link) && symlink(folder, link) == 0;

    if (made ||
        (can_be_preloaded(link) && lstat(link, &info) == 0 && S_ISLNK(info.st_mode) && info.st_uid == geteuid()))
        return link;
    free(link);
    return NULL;
}

/* LD_PRELOAD has no way to quote a space or a colon. The link stays, for any daemon that outlives the build. */
static char *plain_path_to(const char *folder, const char *state_folder)
{
    if (can_be_preloaded(folder))
        return tb_strdup(folder);
    char *link = tb_rights_caller() ? NULL : link_below(state_folder, folder);
    return link ? link : link_below("/tmp", folder);
}

char *tb_variables_find_gate(const char *state_folder)
{
    TB_WITH_BUILD_RIGHTS;
    TB_AUTO_FREE char *folder = find_gate_folder(), *path = folder ? plain_path_to(folder, state_folder) : NULL;

    return path ? tb_format("%s/gate.so", path) : NULL;
}

static bool can_take_gate(const char *program, const struct tb_strv *vars, const char *gate)
{
    TB_WITH_BUILD_RIGHTS;
    TB_AUTO_FREE char *path = tb_find_program(program, tb_vars_get(vars, "PATH"));

    return path && tb_gate_can_enter(gate, path, vars->items);
}

void tb_variables_prepare(char *const *command, const struct tb_strv *build_vars, const char *gate,
                          const char *socket_name, struct tb_strv *vars)
{
    struct tb_gate_context context = {.user = tb_gate_own_user()};
    const struct tb_gate_context *given = gate && can_take_gate(command[0], build_vars, gate) ? &context : NULL;

    if (given) {
        snprintf(context.socket, sizeof context.socket, "%s", socket_name);
        snprintf(context.library, sizeof context.library, "%s", gate);
    }
    void *space = tb_alloc(tb_gate_variables_size(given, build_vars->items));
    tb_strv_add_all(vars, tb_gate_add_variables(given, build_vars->items, space));
    free(space);

    /* The gate does this for each process that it is in. */
    struct tb_unbuffering unbuffering = tb_unbuffer(command, vars->items);
    tb_strv_add_all(vars, (char *const *)unbuffering.assignments);
}
