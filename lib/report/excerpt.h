/* excerpt.h: picks the few lines of a cause's context that are worth a place on the last screen. */
#ifndef TBUILD_REPORT_EXCERPT_H
#define TBUILD_REPORT_EXCERPT_H

#include "tbuild/diagnose.h"

enum { EXCERPT_MAX = 4, MESSAGE_LINES_MAX = 10 };

/* It points into the cause. */
struct excerpt {
    const char *lines[MESSAGE_LINES_MAX];
    size_t count;
    bool is_message; /* the rest of the cause's own words, and no source line */
};

struct excerpt excerpt_before(const struct tb_error *cause);
struct excerpt excerpt_after(const struct tb_error *cause);

#endif
