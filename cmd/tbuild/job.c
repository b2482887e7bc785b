/* tbuild job: runs a command. Inside a build, the gate has already made this process a job, before main. */
#include "commands.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const struct usage usage = {"tbuild job", "[--] COMMAND [ARG...]",
                                   "Inside a supervised build, holds COMMAND back until there is memory for it, as if "
                                   "it were a compiler. Anywhere else, just runs it.",
                                   NULL, OPERANDS_COMMAND};

int job_main(int argc, char **argv)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv command = {0};

    if (flags_parse(&usage, NULL, argc, argv, &command, NULL) != 0)
        return EXIT_TBUILD;
    if (command.count == 0)
        return tb_fail("job needs a command: tbuild job -- COMMAND");
    execvp(command.items[0], command.items);
    int error = errno;
    tb_say("cannot run %s: %s", command.items[0], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}
