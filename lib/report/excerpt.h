/* excerpt.h: picks the few lines of a cause's context that are worth a place on the last screen. */
#ifndef TBUILD_REPORT_EXCERPT_H
#define TBUILD_REPORT_EXCERPT_H

#include "tbuild/diagnose.h"
#include "tbuild/log.h"

enum { EXCERPT_MAX = 4, MESSAGE_LINES_MAX = 10 };

/* It points into the cause. */
struct excerpt {
    const char *lines[MESSAGE_LINES_MAX];
    size_t count;
    bool is_message; /* the rest of the cause's own words, and no source line */
};

struct excerpt excerpt_before(const struct tb_error *cause);
struct excerpt excerpt_after(const struct tb_error *cause);

/* For an error inside a library's template, the line of the user's own that led there. */
bool excerpt_own_location(const struct tb_error *cause, struct tb_source_location *ret);

#endif
