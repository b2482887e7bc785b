/* tbuild live: every build on this machine, with its jobs. */
#include "commands.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { PERIOD_MS = 1000, ROWS_ABOUT_A_BUILD = 3 };

static const struct tb_flag flags[] = {
    {"follow", NULL, "On a terminal, keep it up to date until Ctrl-C", &tb_flag_switch, 0, 'f'},
    {0},
};

static const struct usage usage = {
    "tbuild live", "[OPTION...]",
    "Shows every user's builds on this machine, with the jobs that they are running and those that they hold back.",
    flags};

static struct winsize measure_window(void)
{
    struct winsize window = {0};

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    window.ws_col = window.ws_col > 0 ? window.ws_col : UINT16_MAX;
    window.ws_row = window.ws_row > 0 ? window.ws_row : UINT16_MAX;
    return window;
}

/* Each line is written over the last, since clearing the screen would flicker. */
static int follow(void)
{
    int status = 0;

    for (unsigned builds = 1; status == 0; usleep(PERIOD_MS * 1000)) {
        TB_CLEANUP(tb_buf_done) struct tb_buf page = {0}, screen = {0};
        struct winsize window = measure_window();

        builds = tb_live(window.ws_col - 1, tb_less(window.ws_row / TB_MAX(builds, 1), ROWS_ABOUT_A_BUILD), &page);
        tb_buf_puts(&page, builds > 0 ? "" : "no build is running\n");
        tb_buf_puts(&screen, "\033[H");
        for (char *rest = page.data; *rest && --window.ws_row > 0;)
            tb_buf_printf(&screen, "%s\033[K\n", strsep(&rest, "\n"));
        tb_buf_puts(&screen, "\033[J");
        status = tb_print(screen.data);
    }
    return status;
}

int live_main(int argc, char **argv)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv operands = {0};
    TB_CLEANUP(tb_buf_done) struct tb_buf page = {0};
    bool follows = false;

    if (flags_parse(&usage, &follows, argc, argv, &operands, NULL) != 0)
        return EXIT_TBUILD;
    if (follows)
        return tb_takes_escapes(STDOUT_FILENO) ? follow() : tb_fail("--follow needs a terminal");
    if (tb_live(measure_window().ws_col, SIZE_MAX, &page) > 0)
        return tb_print(page.data);
    tb_say("no build is running");
    return 0;
}
