/* rules.h: the language of rule files: patterns, conditions and templates. docs/diagnosis.md describes it.
 *
 * Conditions and templates read one list of `values`: facts as "cuda=10.2", variables as "$USE_NCCL=0", and the groups
 * of the latest match as "1=text". */
#ifndef TBUILD_RULES_H
#define TBUILD_RULES_H

#include "tbuild/base.h"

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

struct tb_patterns {
    struct tb_pattern *items;
    size_t count;
};

/* Whether any of them matches. If one does, it puts its groups among the values, unless those are NULL. */
bool tb_patterns_match(const struct tb_patterns *patterns, const char *text, struct tb_strv *values);
/* Takes a list such as "cuda >= 10.1, !soc, $USE_NCCL = 0". NULL holds. */
bool tb_condition_holds(const char *condition, const struct tb_strv *values);
/* Equal, in any of CMake's spellings of on and off. */
bool tb_same_setting(const char *a, const char *b);
/* Fills in "{name}" and "{name|default}". Returns NULL when a value is unknown and has no default. */
char *tb_template_fill(const char *template, const struct tb_strv *values);

enum tb_action {
    TB_ACTION_ADVISE,
    TB_ACTION_SET,
    TB_ACTION_APPEND,
    TB_ACTION_FRESH_CACHE,
    TB_ACTION_FEWER_JOBS,
    TB_ACTION_RETRY,
    TB_ACTION_LEARN,
};

/* One `advice`, `fix` or `learn` line. */
struct tb_rule_step {
    enum tb_action action;
    char *condition; /* or NULL */
    char *template;
};

struct tb_rule {
    char *kind;
    char *why, *condition; /* or NULL */
    enum role role;
    bool learns;
    struct tb_patterns match, near, seen, unless;
    struct tb_rule_step *steps;
    size_t step_count;
};

/* Zeroed, it is empty. */
struct tb_rules {
    struct tb_rule *items; /* the first that fits a cause explains it */
    size_t count;
};

/* Adds the rules of one file to the end. A pattern is compiled, and so checked, at its first use, or now if `compile`.
 * On failure `problem` names the file, the line and the mistake. */
int tb_rules_parse(struct tb_rules *rules, const char *file, const char *text, bool compile, struct tb_buf *problem);
/* Adds the *.rules files of a folder to the front: all of them, or on failure none. */
int tb_rules_add_folder(struct tb_rules *rules, const char *folder, struct tb_buf *problem);
void tb_rules_free(struct tb_rules *rules);

/* Runs all rules over each line of a log, at a cost that hardly depends on how many there are. */
struct tb_matcher;

struct tb_matcher *tb_matcher_new(const struct tb_rules *rules);
/* Notes the facts and the `seen` patterns that a line holds, and returns its role. */
enum role tb_matcher_read(struct tb_matcher *matcher, const char *key, size_t length);
/* The same for a status line, which has no role. */
void tb_matcher_read_status(struct tb_matcher *matcher, const char *key, size_t length);
bool tb_matcher_is_noise(const struct tb_matcher *matcher, const char *key);
/* Whether a line has matched one of the rule's `seen` patterns. */
bool tb_matcher_saw(const struct tb_matcher *matcher, const struct tb_rule *rule);
const struct tb_strv *tb_matcher_learned(const struct tb_matcher *matcher); /* as values */
void tb_matcher_free(struct tb_matcher *matcher);

#endif
