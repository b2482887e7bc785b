/* What to say of the GPUs that a build is for, whichever variable names them. */
#include "planner.h"

const char *no_gpu_kind(const struct planner *planner)
{
    return planner->facts->board.l4t ? "unknown-jetson" : "no-gpu";
}

const char *describe_no_gpu(struct planner *planner)
{
    const struct tb_board *board = &planner->facts->board;

    if (!board->l4t)
        return "no GPU was found to ask for its architecture, as in docker build";
    return WORDS(planner, "this is a Jetson (L4T %s), but its device tree is hidden, as in a container",
                 LABEL(board->l4t));
}

/* A release of Linux for Tegra serves several boards, so this is an example, and never set. */
tb_version example_gpu(const struct planner *planner)
{
    tb_version l4t = planner->facts->board.l4t;

    if (l4t >= TB_V(34, 0))
        return l4t >= TB_V(38, 0) ? TB_V(11, 0) : TB_V(8, 7);
    return l4t ? TB_V(5, 3) : TB_V(8, 0);
}

const char *advise_naming_gpu(struct planner *planner, const char *variable, const char *define, const char *value)
{
    return WORDS(
        planner, "name the architecture that it is for%s, in place of this example: `export %s=%s`",
        planner->facts->board.l4t ? " (Nano 5.3, TX2 6.2, Xavier 7.2, Orin 8.7, Thor 11.0)" : "", variable,
        shell_word(planner, define ? with_words(planner, variable, WORDS(planner, "%s=%s", define, value)) : value));
}

void note_wheel_for_this_gpu(struct planner *planner, const char *setting, const char *list, const char *example)
{
    if (!planner->facts->command.makes_wheel || planner->said_wheel)
        return;
    planner->said_wheel = true;
    add_hint(planner, "wheel-for-this-gpu",
             WORDS(planner, "the wheel will hold code for the GPU here alone (%s)", list),
             WORDS(planner, "to use it on others, list them all yourself, as in %s=%s", setting,
                   shell_word(planner, example)));
}
