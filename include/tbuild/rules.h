/* rules.h: the language of rule files: patterns, conditions and templates. docs/diagnosis.md describes it.
 *
 * Conditions and templates read one list of `values`: facts as "cuda=10.2", variables as "$USE_NCCL=0", options for
 * CMake as "-DWITH_CUDA=ON", and the groups of the latest match as "1=text". */
#ifndef TBUILD_RULES_H
#define TBUILD_RULES_H

#include "tbuild/base.h"

/* The lines of a rule file or a package file. Each entry is a mistake, a section's start or a field, and its strings
 * last until the next. */
struct tb_lines {
    unsigned number; /* of the entry's first line */
    struct tb_buf mistake;
    char *section;
    char *key, *condition, *value; /* the condition may be NULL, and the value empty */

    const char *rest, *noun;
    unsigned taken;
    bool in_section;
    struct tb_buf entry;
};

/* `noun` is what a section's name is called in messages. */
void tb_lines_init(struct tb_lines *lines, const char *text, const char *noun);
bool tb_lines_next(struct tb_lines *lines);
bool tb_lines_is_example(const struct tb_lines *lines); /* a field that only tests read */
void tb_lines_done(struct tb_lines *lines);

typedef int tb_file_parser(void *target, const char *file, const char *text, struct tb_buf *problem);
/* Parses the files of a site's folder that end in the suffix, in the order of their names, until one fails. */
int tb_parse_folder(const char *folder, const char *suffix, tb_file_parser *parse, void *target,
                    struct tb_buf *problem);

/* A file that embed.sh has built into the program. */
struct tb_builtin_file {
    const char *name; /* NULL in the last row */
    const unsigned char *text;
};

/* How good a cause a line is. The later, the better. */
enum tb_severity {
    TB_SEVERITY_NONE,
    TB_SEVERITY_LAST_OUTPUT, /* never a rule's: what a job that failed without a recognised error said last */
    TB_SEVERITY_HINT,        /* a cause only if its job fails and says nothing better */
    TB_SEVERITY_LIKELY,      /* it says "error", but wrappers do so too */
    TB_SEVERITY_ERROR,
    TB_SEVERITY_ROOT, /* it explains the other errors of its job, as a full disk does */
};

/* Where an error comes from. A compiler may be an assembler or a linker, and SIGTERM may be SIGINT or SIGHUP. */
enum tb_origin { TB_FROM_ANYWHERE, TB_FROM_COMPILER, TB_FROM_SIGKILL, TB_FROM_SIGTERM };

/* What a line that is no error says of the course of the build. The later a failure is here, the more it ends. */
enum tb_control {
    TB_CONTROL_NONE,
    TB_CONTROL_NOISE,           /* harmless, however it looks */
    TB_CONTROL_SUCCESS,         /* whatever failed before it was tolerated */
    TB_CONTROL_FAILED,          /* something failed, and it does not say why */
    TB_CONTROL_COMPILER_FAILED, /* the same, after the errors of one run of a compiler */
    TB_CONTROL_JOB_FAILED,      /* the same, after the output of the job */
    TB_CONTROL_BUILD_FAILED,    /* the same, and only replays and cleaning up follow */
};

/* What a matching line means. Zeroed, nothing: such a rule only explains a cause that another has picked. */
struct tb_role {
    enum tb_severity severity;
    enum tb_origin origin;
    enum tb_control control;
    bool excused; /* noise that would otherwise be a compiler's error */
};

static inline bool tb_role_is_death(struct tb_role role)
{
    return role.origin == TB_FROM_SIGKILL || role.origin == TB_FROM_SIGTERM;
}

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
/* Each returns NULL, or what is wrong. */
const char *tb_condition_mistake(const char *condition);
const char *tb_template_mistake(const char *template);

enum tb_action {
    TB_ACTION_ADVISE,
    TB_ACTION_SET,
    TB_ACTION_APPEND,
    TB_ACTION_FRESH_CACHE,
    TB_ACTION_FEWER_JOBS,
    TB_ACTION_RETRY,
    TB_ACTION_LEARN,
    TB_ACTION_CHECK,
    TB_ACTION_PROVE,
};

/* One `advice`, `fix`, `learn`, `check` or `prove` line. */
struct tb_rule_step {
    enum tb_action action;
    char *condition; /* or NULL */
    char *template;
};

struct tb_rule {
    char *kind;
    char *why, *condition; /* or NULL */
    struct tb_role role;
    int precedence; /* of its role, where several rules match one line */
    bool learns, from_site;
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
struct tb_role tb_matcher_read(struct tb_matcher *matcher, const char *key, size_t length);
/* The same for a status line, which has no role. */
void tb_matcher_read_status(struct tb_matcher *matcher, const char *key, size_t length);
/* Notes only the facts, as of a command. */
void tb_matcher_learn(struct tb_matcher *matcher, const char *key, size_t length);
bool tb_matcher_is_noise(const struct tb_matcher *matcher, const char *key);
/* Whether a line has matched one of the rule's `seen` patterns. */
bool tb_matcher_saw(const struct tb_matcher *matcher, const struct tb_rule *rule);
const struct tb_strv *tb_matcher_learned(const struct tb_matcher *matcher); /* as values */
void tb_matcher_free(struct tb_matcher *matcher);

#endif
