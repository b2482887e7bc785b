#include "advice.h"

#include <stdlib.h>
#include <string.h>

static bool matches_nearby(const struct patterns *patterns, const struct failure *failure)
{
    const struct error *error = failure->error;

    for (size_t i = 0; i < error->context_count; i++) {
        char key[LINE_TEXT_MAX];
        const char *text = error->context[i].text;

        fold_quotation_marks(text + strspn(text, " "), key);
        if (patterns_match(patterns, key, NULL))
            return true;
    }
    return patterns_match(patterns, error->message.data, NULL) ||
           patterns_match(patterns, tb_buf_text(&error->preamble), NULL) ||
           (failure->target && patterns_match(patterns, failure->target, NULL));
}

static bool fits(const struct rule *rule, const struct matcher *matcher, const struct failure *failure,
                 const char *text, struct known *known)
{
    struct tb_strv captures = {0};
    bool explains = rule->role == ROLE_NONE ? !rule_learns(rule) : role_rank(rule->role) != ROLE_NONE;
    bool matched = explains && patterns_match(&rule->match, text, &captures);

    if (matched)
        known_set_captures(known, &captures);
    tb_strv_done(&captures);
    return matched && !patterns_match(&rule->unless, text, NULL) && condition_holds(rule->condition, known) &&
           (rule->near.count == 0 || matches_nearby(&rule->near, failure)) &&
           (rule->seen.count == 0 || matcher_saw(matcher, rule));
}

const struct rule *advice_find_rule(const struct tb_rules *rules, const struct matcher *matcher,
                                    const struct failure *failure, struct known *known)
{
    const char *message = failure->error->message.data, *preamble = tb_buf_text(&failure->error->preamble);

    for (size_t i = 0; i < rules->count; i++) {
        const struct rule *rule = &rules->items[i];

        if (fits(rule, matcher, failure, message, known) ||
            (rule->why && fits(rule, matcher, failure, preamble, known)))
            return rule;
    }
    return NULL;
}

/* Writes a command that sets variables without those that are set so already. Returns false when none is left. */
static bool add_missing_exports(struct tb_buf *out, const char *settings, size_t length, const struct known *known)
{
    char *copy = tb_strndup(settings, length);
    bool any = false;

    for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
        char *name = tb_name_of(word);
        bool missing = !tb_is_assignment(word) || !known_in_force(known, name, word + strlen(name) + 1);

        if (missing)
            tb_buf_printf(out, " %s", word);
        any |= missing;
        free(name);
    }
    free(copy);
    return any;
}

static void add_advice(struct tb_strv *texts, const char *advice, const struct known *known)
{
    const char *command = strstr(advice, "`export "), *settings = command ? strchr(command, ' ') : strchr(advice, '\0');
    const char *end = strchrnul(settings, '`');
    struct tb_buf text = {0};

    tb_buf_add(&text, advice, settings - advice);
    if (!command || add_missing_exports(&text, settings + 1, end - settings - 1, known)) {
        tb_buf_puts(&text, end);
        tb_strv_add(texts, text.data);
    }
    tb_buf_done(&text);
}

static void add_assignment(struct tb_remedy *remedy, enum action action, char *assignment, const struct known *known)
{
    const char *name = strsep(&assignment, "=");

    if (action == ACTION_SET && !known_in_force(known, name, assignment))
        tb_vars_set(&remedy->set, name, assignment);
    if (action == ACTION_APPEND && !known_holds_word(known, name, assignment))
        tb_vars_set(&remedy->append, name, assignment);
}

void advice_give(const struct rule *rule, const struct known *known, struct tb_diagnosis *diagnosis)
{
    struct tb_remedy *remedy = &diagnosis->remedy;

    for (const struct step *step = rule->steps; step < rule->steps + rule->step_count; step++) {
        TB_AUTO_FREE char *text = condition_holds(step->condition, known) ? template_fill(step->text, known) : NULL;

        if (!text)
            continue;
        if (step->action == ACTION_ADVICE)
            add_advice(&diagnosis->advice, text, known);
        else
            add_assignment(remedy, step->action, text, known);
        remedy->fresh_cache |= step->action == ACTION_FRESH_CACHE;
        remedy->fewer_jobs |= step->action == ACTION_FEWER_JOBS;
        remedy->retry |= step->action == ACTION_RETRY;
    }
}
