/* config.h: a build described in a file of Key=value lines. */
#ifndef TBUILD_RUN_CONFIG_H
#define TBUILD_RUN_CONFIG_H

#include "tbuild/run.h"

/* What a file says besides the options and the command. Zeroed, it is empty. */
struct config {
    char *directory, *user;
    unsigned directory_line, user_line;
    struct tb_strv environment;
};

/* Sets the options that the command line did not. On a mistake, returns its line and words it in `problem`; else 0. */
unsigned config_parse(const char *text, struct config *config, struct tb_options *options, struct tb_buf *problem);
void config_done(struct config *config);

/* Reads options->config. Unless the build is to be detached first, it also becomes the file's user, enters its folder
 * and sets its variables. `before_leaving_root` is called if rights are about to be given up. Returns 0, or
 * EXIT_TBUILD once it has said why. */
int config_apply(struct tb_options *options, bool may_detach, void (*before_leaving_root)(void));

#endif
