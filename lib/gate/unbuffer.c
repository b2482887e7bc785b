/* Pure. Each value is spelled as no user would spell it, so that it can be told from theirs and kept from children. */
#include "tbuild/gate.h"

static const char python_unbuffered[] = "PYTHONUNBUFFERED=tbuild";
static const char pip_verbose[] = "PIP_VERBOSE=oN";
static const char uv_verbose[] = "RUST_LOG=uv_build_frontend=debug,tbuild=off";

bool tb_is_unbuffering(const char *assignment)
{
    return tb_equal(assignment, python_unbuffered) || tb_equal(assignment, pip_verbose) ||
           tb_equal(assignment, uv_verbose);
}

/* To any other subcommand, being verbose means another answer. */
static bool pip_builds(char *const *arguments)
{
    for (char *const *at = arguments + 1; *at; at++) {
        if (tb_is_one_of(*at, "install wheel download"))
            return true;
        if (tb_is_one_of(*at, "list show freeze check config cache help uninstall index inspect"))
            return false;
    }
    return false;
}

struct tb_unbuffering tb_unbuffer(char *const *arguments, char *const *variables)
{
    char *const *program = tb_command_program(arguments);
    enum tb_program kind = tb_program_named(tb_basename(*program));
    struct tb_unbuffering result = {.relays = kind == TB_PROGRAM_UV || (kind == TB_PROGRAM_PIP && pip_builds(program))};
    const char **next = result.assignments;

    if ((tb_is_python(tb_basename(*arguments)) || result.relays) && !tb_getenv(variables, "PYTHONUNBUFFERED"))
        *next++ = python_unbuffered;
    if (kind == TB_PROGRAM_PIP && result.relays && !tb_getenv(variables, "PIP_VERBOSE") &&
        !tb_getenv(variables, "PIP_QUIET"))
        *next = pip_verbose;
    if (kind == TB_PROGRAM_UV && !tb_getenv(variables, "RUST_LOG"))
        *next = uv_verbose;
    return result;
}
