/* syntax.h: what the parser shares with the files that run rules. */
#ifndef TBUILD_RULES_SYNTAX_H
#define TBUILD_RULES_SYNTAX_H

#include "tbuild/rules.h"

enum { VALUE_NAME_SIZE = 64, ROLE_COUNT = 14 };

/* Reads the name of a fact, a variable or a group. Returns what follows it, or NULL when it is none of these. */
const char *read_value_name(const char *text, char name[VALUE_NAME_SIZE]);

#endif
