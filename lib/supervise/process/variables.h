/* variables.h: what supervision itself adds to the build's environment. */
#ifndef TBUILD_SUPERVISE_VARIABLES_H
#define TBUILD_SUPERVISE_VARIABLES_H

#include "tbuild/base.h"

/* The gate's path, fit for LD_PRELOAD; or NULL when it is not to be found beside this program. */
char *tb_variables_find_gate(const char *state_folder);
/* Adds the build's variables to `vars`, with those that the command needs for the gate, which may be NULL, and for its
 * output to come as it is printed. */
void tb_variables_prepare(char *const *command, const struct tb_strv *build_vars, const char *gate,
                          const char *socket_name, struct tb_strv *vars);

#endif
