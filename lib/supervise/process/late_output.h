/* late_output.h: what still writes after the command has exited. A filter such as `tee` is worth waiting for; a daemon
 * may hold the pipe for ever. */
#ifndef TBUILD_SUPERVISE_LATE_OUTPUT_H
#define TBUILD_SUPERVISE_LATE_OUTPUT_H

#include "output.h"

/* Whether to go on reading. A command that was `killed` has left its pipelines in the middle of their work. */
bool tb_late_output_is_due(const struct tb_output *output, struct tb_scanner *scanner, uint64_t exited_ms, bool killed);
/* Notes a process that is left with the pipe, if there is one. */
void tb_late_output_note_writer(const struct tb_output *output, struct tb_scanner *scanner);

#endif
