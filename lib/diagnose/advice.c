#include "advice.h"

#include <string.h>

static bool matches_nearby(const struct tb_patterns *patterns, const struct failure *failure)
{
    const struct error *error = failure->error;

    for (size_t i = 0; i < error->context_count; i++) {
        char key[TB_LINE_TEXT_MAX];
        const char *text = error->context[i].text;

        tb_fold_quotes(text + strspn(text, " "), key);
        if (tb_patterns_match(patterns, key, NULL))
            return true;
    }
    return tb_patterns_match(patterns, error->message.data, NULL) ||
           tb_patterns_match(patterns, tb_buf_text(&error->preamble), NULL) ||
           (failure->target && tb_patterns_match(patterns, failure->target, NULL));
}

static bool fits(const struct tb_rule *rule, const struct tb_matcher *matcher, const struct failure *failure,
                 const char *text, struct tb_strv *values)
{
    bool explains = rule->role.severity != TB_SEVERITY_NONE || (rule->role.control == TB_CONTROL_NONE && !rule->learns);

    return explains && tb_patterns_match(&rule->match, text, values) && !tb_patterns_match(&rule->unless, text, NULL) &&
           tb_condition_holds(rule->condition, values) &&
           (rule->near.count == 0 || matches_nearby(&rule->near, failure)) &&
           (rule->seen.count == 0 || tb_matcher_saw(matcher, rule));
}

const struct tb_rule *advice_find_rule(const struct tb_rules *rules, const struct tb_matcher *matcher,
                                       const struct failure *failure, struct tb_strv *values)
{
    const char *message = failure->error->message.data, *preamble = tb_buf_text(&failure->error->preamble);

    for (size_t i = 0; i < rules->count; i++) {
        const struct tb_rule *rule = &rules->items[i];

        if (fits(rule, matcher, failure, message, values) ||
            (rule->why && fits(rule, matcher, failure, preamble, values)))
            return rule;
    }
    return NULL;
}

static const char *get_variable(const struct tb_strv *values, const char *variable)
{
    TB_AUTO_FREE char *name = tb_format("$%s", variable);

    return tb_vars_get(values, name);
}

static bool is_set_to(const struct tb_strv *values, const char *variable, const char *value)
{
    const char *current = get_variable(values, variable);

    return current && tb_same_setting(current, value);
}

static bool holds_word(const struct tb_strv *values, const char *variable, const char *word)
{
    const char *current = get_variable(values, variable);

    return current && tb_is_one_of(word, current);
}

/* Writes a command that sets variables without those that are set so already. Returns false when none is left. */
static bool add_missing_exports(struct tb_buf *out, const char *settings, size_t length, const struct tb_strv *values)
{
    TB_AUTO_FREE char *copy = tb_strndup(settings, length);
    bool any = false;

    for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
        TB_AUTO_FREE char *name = tb_name_of(word);
        bool missing = !tb_is_assignment(word) || !is_set_to(values, name, word + strlen(name) + 1);

        if (missing)
            tb_buf_printf(out, " %s", word);
        any |= missing;
    }
    return any;
}

static void add_advice(struct tb_strv *texts, const char *advice, const struct tb_strv *values)
{
    const char *command = strstr(advice, "`export "), *settings = command ? strchr(command, ' ') : strchr(advice, '\0');
    const char *end = strchrnul(settings, '`');
    TB_CLEANUP(tb_buf_done) struct tb_buf text = {0};

    tb_buf_add(&text, advice, settings - advice);
    if (!command || add_missing_exports(&text, settings + 1, end - settings - 1, values)) {
        tb_buf_puts(&text, end);
        tb_strv_add(texts, text.data);
    }
}

static void add_assignment(struct tb_remedy *remedy, enum tb_action action, char *assignment,
                           const struct tb_strv *values)
{
    const char *name = strsep(&assignment, "=");

    if (action == TB_ACTION_SET && !is_set_to(values, name, assignment))
        tb_vars_set(&remedy->set, name, assignment);
    if (action == TB_ACTION_APPEND && !holds_word(values, name, assignment))
        tb_vars_set(&remedy->append, name, assignment);
}

void advice_give(const struct tb_rule *rule, const struct tb_strv *values, struct tb_diagnosis *diagnosis)
{
    struct tb_remedy *remedy = &diagnosis->remedy;

    for (const struct tb_rule_step *step = rule->steps; step < rule->steps + rule->step_count; step++) {
        TB_AUTO_FREE char *text =
            tb_condition_holds(step->condition, values) ? tb_template_fill(step->template, values) : NULL;

        if (!text)
            continue;
        if (step->action == TB_ACTION_ADVISE)
            add_advice(&diagnosis->advice, text, values);
        else
            add_assignment(remedy, step->action, text, values);
        remedy->fresh_cache |= step->action == TB_ACTION_FRESH_CACHE;
        remedy->fewer_jobs |= step->action == TB_ACTION_FEWER_JOBS;
        remedy->retry |= step->action == TB_ACTION_RETRY;
    }
}
