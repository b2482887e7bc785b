/* known.h: what is known of a build, and the conditions and templates through which rules use it. */
#ifndef TBUILD_DIAGNOSE_KNOWN_H
#define TBUILD_DIAGNOSE_KNOWN_H

#include "tbuild/diagnose.h"

/* One list of name=value holds it all: facts as "cuda", variables as "$USE_NCCL", and captures as "1". */
struct known {
    struct tb_strv items;
};

/* What the context says replaces what the log said. */
void known_add_context(struct known *known, const struct tb_diagnose_context *context);
void known_set_captures(struct known *known, const struct tb_strv *captures);
/* Whether the variable already has this value, in any of CMake's spellings of on and off. */
bool known_in_force(const struct known *known, const char *variable, const char *value);
bool known_holds_word(const struct known *known, const char *variable, const char *word);
void known_split(const struct known *known, struct tb_strv *facts, struct tb_strv *variables);

/* Conditions, such as "cuda >= 10.1, !soc, $USE_NCCL = 0". A NULL guard holds. */
bool condition_holds(const char *condition, const struct known *known);
const char *condition_mistake(const char *condition);

/* Fills in "{name}" and "{name|default}". Returns NULL when a value is unknown and has no default. */
char *template_fill(const char *template, const struct known *known);
const char *template_mistake(const char *template);

#endif
