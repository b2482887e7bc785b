#ifndef TBUILD_RUN_DEMANGLE_H
#define TBUILD_RUN_DEMANGLE_H

#include "tbuild/diagnose.h"

/* Spells out the mangled C++ names in an error's text, if c++filt is at hand. */
void tb_demangle(struct tb_error *error);

#endif
