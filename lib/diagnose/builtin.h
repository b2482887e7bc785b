/* builtin.h: the files of data/, as lib/rules/embed.sh builds them into the program. */
#ifndef TBUILD_DIAGNOSE_BUILTIN_H
#define TBUILD_DIAGNOSE_BUILTIN_H

#include "tbuild/rules.h"

extern const struct tb_builtin_file builtin_rule_files[];

#endif
