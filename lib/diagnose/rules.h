/* rules.h: the rule files, as read. docs/diagnosis.md describes their format. */
#ifndef TBUILD_DIAGNOSE_RULES_H
#define TBUILD_DIAGNOSE_RULES_H

#include "pattern.h"
#include "tbuild/diagnose.h"

/* What a matching line means. Of several, the later here wins. */
enum role {
    ROLE_NONE,        /* the rule explains a cause, or learns a fact, and picks no line itself */
    ROLE_LAST_OUTPUT, /* never a rule's: the last words of a job that failed without a recognised error */
    ROLE_HINT,        /* a cause only if its job fails and says nothing better */
    ROLE_LIKELY,      /* says "error", but wrappers do so too */
    ROLE_ERROR,       /* an error of its own */
    ROLE_COMPILER,    /* the same, from a compiler, an assembler or a linker */
    ROLE_SUCCESS,     /* whatever failed before it was tolerated */
    ROLE_FALLOUT,     /* says that something failed, and not why */
    ROLE_TRAILER,     /* fallout that ends the errors of one run of a compiler */
    ROLE_VERDICT,     /* fallout that ends the output of the job that failed */
    ROLE_FINAL,       /* fallout that ends the build: only replays and cleaning up follow */
    ROLE_ROOT,        /* explains the other errors of its job, as a full disk does */
    ROLE_KILLED,      /* SIGKILL: a root, unless the job was ended because another had failed */
    ROLE_STOPPED,     /* the same for SIGTERM and SIGINT */
    ROLE_NOISE,       /* harmless, however it looks */
};

enum action {
    ACTION_ADVICE,
    ACTION_SET,
    ACTION_APPEND,
    ACTION_FRESH_CACHE,
    ACTION_FEWER_JOBS,
    ACTION_RETRY,
    ACTION_LEARN,
};

struct step {
    enum action action;
    char *condition; /* conditions, or NULL */
    char *text;      /* a template */
};

struct patterns {
    struct pattern *items;
    size_t count;
};

struct rule {
    char *kind, *why, *condition;
    enum role role;
    struct patterns match, near, seen, unless;
    struct step *steps;
    size_t step_count;
};

struct tb_rules {
    struct rule *items; /* the first that fits a cause explains it */
    size_t count;
};

/* Adds the rules of one file to the end. `compile` checks each pattern now, as the tests do for the built-in ones. */
int rules_parse(struct tb_rules *rules, const char *file, const char *text, bool compile, struct tb_buf *problem);
bool rule_learns(const struct rule *rule);
bool patterns_match(const struct patterns *patterns, const char *text, struct tb_strv *captures);

/* Generated from data/, and ended by a zeroed row. */
extern const struct rule_file {
    const char *name;
    const unsigned char *text;
} builtin_rule_files[];

#endif
