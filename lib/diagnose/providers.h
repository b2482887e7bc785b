/* providers.h: where a well-known header, library, program, module or name comes from. */
#ifndef TBUILD_DIAGNOSE_PROVIDERS_H
#define TBUILD_DIAGNOSE_PROVIDERS_H

#include "tbuild/base.h"

/* Sets or removes apt_package, include_folder, pip_package and std_header, for the first group of the match. */
void providers_look_up(struct tb_strv *values);
const char *providers_find_library(const char *symbol); /* as -l names it, or NULL */

#endif
