/* prefilter.h: finds which of many literals a line holds, in one pass whose cost does not depend on how many. */
#ifndef TBUILD_RULES_PREFILTER_H
#define TBUILD_RULES_PREFILTER_H

#include "tbuild/base.h"

enum { PREFILTER_LITERAL_MIN = 5 };

struct prefilter;

struct prefilter *prefilter_new(void);
/* The literal is not shorter than that, and outlives the filter. Literals are numbered from 0, as they are added. */
void prefilter_add(struct prefilter *filter, const char *literal);
/* Returns how many literals the text holds, and their numbers in rising order. The list lasts until the next call. */
size_t prefilter_scan(struct prefilter *filter, const char *text, size_t length, const uint32_t **ret_found);
void prefilter_free(struct prefilter *filter);

#endif
