/* late_output.h: what still writes after the command has exited. A filter such as `tee` is worth waiting for; a daemon
 * may hold the pipe for ever. */
#ifndef TBUILD_SUPERVISE_LATE_OUTPUT_H
#define TBUILD_SUPERVISE_LATE_OUTPUT_H

#include "tbuild/sys.h"

/* Whether some process reads a pipe that has data in it, or has been closed and so will end it. */
bool tb_has_draining_filter(const struct tb_tree *tree);
/* A process that has this pipe as its standard output or error, or NULL. */
const struct tb_process *tb_find_writer(const struct tb_tree *tree, int pipe_fd);

#endif
