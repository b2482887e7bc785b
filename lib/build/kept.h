/* kept.h: the installers' temporary directories, from their making to their removal. */
#ifndef TBUILD_BUILD_KEPT_H
#define TBUILD_BUILD_KEPT_H

#include "tbuild/build.h"

/* One such directory, which is locked while it is open. */
struct kept {
    char *path; /* NULL for none */
    int lock;
    struct tb_strv fields; /* of its manifest */
};

/* What a backend that did not succeed has left. */
struct kept_work {
    char *source;              /* NULL for none */
    unsigned objects, missing; /* `missing` is 0 where no ninja file tells it */
    bool is_incremental;       /* ninja or make compiles there, and setuptools alone would start over */
    bool needs_environment;    /* its objects were compiled in an isolated one */
    uint64_t ms;
};

/* Hashes of what an attempt builds with. */
struct kept_settings {
    uint64_t target, standard; /* objects that were compiled for another are removed */
    uint64_t variables;        /* CMake's caches that were made with others are removed */
};

/* kept.c. `key` names the command. */
bool kept_create(struct kept *ret, const char *parent, const char *key);
bool kept_resume(struct kept *ret, const char *path, const char *key);
void kept_begin_attempt(struct kept *kept, struct kept_settings settings); /* without this, the gate keeps nothing */
bool kept_is_edited(const struct kept *kept);
/* Removes all that no mark names, applies the bounds, and closes it. Returns whether it stays. */
bool kept_finish(struct kept *kept, bool succeeded, uint64_t ms, struct kept_work *ret, struct tb_strv *notes);
/* Looks after those of earlier runs. Returns the latest that this command left, or NULL. */
char *kept_sweep(const char *key, struct tb_strv *notes);

/* keep.c: the same for one run. */
struct keep {
    struct kept directory;
    char *users_directory; /* TMPDIR, as it was */
    uint64_t began_ms;
};

void keep_begin(struct keep *keep, const struct tb_preflight *preflight, struct tb_run_result *result);
void keep_begin_attempt(struct keep *keep, struct tb_preflight *preflight, struct tb_run_result *result);
void keep_end(struct keep *keep, struct tb_preflight *preflight, struct tb_run_result *result);

#endif
