/* tbuild help: the list of subcommands, or the help of one. */
#include "commands.h"

int help_main(int argc, char **argv)
{
    struct tb_buf text = {0};

    tb_buf_puts(&text, "Usage: tbuild SUBCOMMAND [--help]\n");
    for (const struct command *command = commands; command->name; command++) {
        if (argc > 1 && tb_equal(argv[1], command->name)) {
            char help[] = "--help";

            tb_buf_done(&text);
            return command->run(2, (char *[]){argv[1], help, NULL});
        }
        tb_buf_printf(&text, "  %-10s%s\n", command->name, command->summary);
    }
    tb_buf_puts(&text, "\n'tbuild --help' shows how to run a build, and 'man tbuild' has the rest.\n");
    int status = tb_print(text.data);
    tb_buf_done(&text);
    return status;
}
