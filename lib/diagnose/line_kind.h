/* line_kind.h: what a line is to the tools that run a build, as far as the line alone tells. */
#ifndef TBUILD_DIAGNOSE_LINE_KIND_H
#define TBUILD_DIAGNOSE_LINE_KIND_H

#include "tbuild/diagnose.h"

enum line_kind {
    LINE_IS_TEXT, /* anything else: the rules judge it */
    LINE_IS_BLANK,
    LINE_IS_STATUS, /* -- Looking for pthread.h */
    LINE_IS_STEP,   /* [ 12%] Building, or the echo of a command */
    LINE_IS_NINJA_STEP,
    LINE_IS_NINJA_FAILED,
    LINE_IS_NINJA_STOPPED,
    LINE_IS_MAKE_FAILED,  /* *** [target] Error 1 */
    LINE_IS_MAKE_IGNORED, /* [target] Error 1 (ignored) */
    LINE_IS_MAKE_STOP,    /* *** No rule to make target 'x'.  Stop. */
    LINE_IS_MAKE_WAITING,
    LINE_IS_MAKE_GAVE_UP, /* Target 'all' not remade because of errors, under -k */
    LINE_IS_MAKE_LEAVING,
    LINE_IS_MAKE_REMARK, /* Entering directory, Deleting file */
    LINE_IS_CMAKE_ERROR,
    LINE_IS_CMAKE_WARNING,
    LINE_IS_CMAKE_GAVE_UP,
    LINE_IS_TRACEBACK,
    LINE_IS_CHAINED, /* the sentence between two tracebacks of one failure */
};

enum { TARGET_MAX = 512, STATUS_SIGNAL = -1 };

struct shape {
    enum line_kind kind;
    struct tb_progress progress; /* of a step */
    int level;                   /* of a make */
    int status;                  /* of make's failed job: its exit status, or STATUS_SIGNAL */
    bool generated;              /* CMake wrote the makefile, so no recipe in it tolerates a failure */
    bool harmless;               /* text that is a compiler's warning, note or source line */
    char target[TARGET_MAX];     /* of a failed job */
};

/* Takes a line's key. */
void shape_read(const char *key, struct shape *shape);
/* make_shapes.c. Returns false when the line is not make's. */
bool shape_read_make(const char *key, const char *word_end, struct shape *shape);
void shape_set_target(struct shape *shape, const char *start, const char *end);
/* Whether a line starts as "tool:" or "file:3:" does, which no command would. */
bool looks_like_a_message(const char *key);

#endif
