/* line_kind.h: what a line is to the tools that run a build, as far as the line alone tells. */
#ifndef TBUILD_DIAGNOSE_LINE_KIND_H
#define TBUILD_DIAGNOSE_LINE_KIND_H

#include "tbuild/diagnose.h"

enum shape_kind {
    SHAPE_TEXT, /* anything else: the rules judge it */
    SHAPE_BLANK,
    SHAPE_STATUS, /* -- Looking for pthread.h */
    SHAPE_STEP,   /* [ 12%] Building, or the echo of a command */
    SHAPE_NINJA_STEP,
    SHAPE_NINJA_FAILED,
    SHAPE_NINJA_STOPPED,
    SHAPE_MAKE_FAILED,  /* *** [target] Error 1 */
    SHAPE_MAKE_IGNORED, /* [target] Error 1 (ignored) */
    SHAPE_MAKE_STOP,    /* *** No rule to make target 'x'.  Stop. */
    SHAPE_MAKE_WAITING,
    SHAPE_MAKE_GAVE_UP, /* Target 'all' not remade because of errors, under -k */
    SHAPE_MAKE_LEAVING,
    SHAPE_MAKE_REMARK, /* Entering directory, Deleting file */
    SHAPE_CMAKE_ERROR,
    SHAPE_CMAKE_WARNING,
    SHAPE_CMAKE_GAVE_UP,
    SHAPE_TRACEBACK,
    SHAPE_CHAINED, /* the sentence between two tracebacks of one failure */
};

enum { TARGET_MAX = 512, STATUS_SIGNAL = -1 };

struct shape {
    enum shape_kind kind;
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
