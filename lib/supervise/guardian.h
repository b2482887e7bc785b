/* guardian.h: the process between the supervisor and the build. It adopts the build's orphans, so that all of them can
 * be found, and ends them if the supervisor dies. It leads the build's process group. */
#ifndef TBUILD_SUPERVISE_GUARDIAN_H
#define TBUILD_SUPERVISE_GUARDIAN_H

#include "doorway.h"

struct tb_guardian {
    pid_t pid;
    int news_fd;   /* non-blocking; it closes if the guardian is killed */
    int output_fd; /* non-blocking: the build's standard output and error */
};

struct tb_news {
    enum {
        TB_NEWS_CANNOT_RUN,      /* value: errno */
        TB_NEWS_EXITED,          /* value: the wait status */
        TB_NEWS_TERMINAL_SIGNAL, /* value: a signal that the terminal sent to the build's group */
    } kind;
    int value;
};

struct tb_guardian_settings {
    char *const *command;
    char **vars;
    int log_fd;                       /* for what is printed after the build has succeeded; or -1 */
    const char *aside_folder;         /* for half-made targets; or NULL */
    const struct tb_doorway *doorway; /* the supervisor's alone; or NULL */
};

int tb_guardian_start(const struct tb_guardian_settings *settings, struct tb_guardian *ret);
/* Lets it go, leaving alive whatever is left of the build. */
void tb_guardian_release(struct tb_guardian *guardian);

#endif
