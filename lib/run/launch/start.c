/* Decides where a build is to run: here, under sudo or as a service. */
#include "../build/build.h"
#include "../build/unattended.h"
#include "../options/config.h"
#include "launch.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Otherwise the log would take the place of a closed standard output, and get everything twice. */
static void open_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return;
}

/* Better now than after ten hours. */
static int check_report_path(const char *path)
{
    TB_AUTO_FREE char *copy = tb_strdup(path);
    struct stat info;
    bool is_special = stat(path, &info) == 0 && !S_ISREG(info.st_mode);
    int error = access(is_special ? path : dirname(copy), W_OK) < 0 ? errno : 0;

    if (is_special && S_ISDIR(info.st_mode))
        error = EISDIR;
    return error ? tb_fail("cannot write the report to %s: %s", path, strerror(error)) : 0;
}

static int apply_config(struct tb_options *options)
{
    bool may_detach = !getenv(DETACHED_VARIABLE) && (options->detach || !tb_is_service());

    unsetenv(DETACHED_VARIABLE);
    if (tb_is_service() && !tb_strv_has(&options->given, "queue"))
        options->queue = true;

    int status = options->config ? config_apply(options, may_detach, unattended_inhibit_sleep) : 0;
    options->detach &= may_detach;
    if (tb_service_state_directory())
        tb_state_use(tb_service_state_directory());
    return status;
}

int tb_start(struct tb_options *options, char **argv)
{
    int status;

    open_standard_streams();
    if (apply_config(options) != 0)
        return EXIT_TBUILD;
    if (options->command.count == 0)
        return tb_fail("no command to run; try `tbuild -- python3 setup.py install`, or `tbuild --help`");
    if (options->report && check_report_path(options->report) != 0)
        return EXIT_TBUILD;
    if (options->detach)
        return detach_build(options, argv);
    return sudo_run_build(options, &status) ? status : run_build(options);
}
