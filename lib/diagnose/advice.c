#include "advice.h"
#include "providers.h"
#include "values.h"

#include <string.h>

enum { SHARED_DEPTH_MAX = 4 };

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

/* Such a rule explains nothing. Its `why` is the same error in GCC's or GNU ld's words, or what it says is missing. */
static bool is_reading(const struct tb_rule *rule)
{
    return !rule->from_site && rule->why && tb_is_one_of(rule->kind, "wording wanted");
}

static char *read_as(const struct tb_rules *rules, const char *kind, const char *message)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv groups = {0};

    for (size_t i = 0; i < rules->count; i++) {
        const struct tb_rule *rule = &rules->items[i];

        if (tb_equal(rule->kind, kind) && is_reading(rule) && tb_patterns_match(&rule->match, message, &groups))
            return tb_template_fill(rule->why, &groups);
    }
    return NULL;
}

char *advice_reword(const struct tb_rules *rules, const char *message)
{
    return read_as(rules, "wording", message);
}

char *advice_find_wanted(const struct tb_rules *rules, const char *message)
{
    TB_AUTO_FREE char *reworded = advice_reword(rules, message);

    return read_as(rules, "wanted", reworded ? reworded : message);
}

static bool fits(struct adviser *adviser, const struct tb_rule *rule, const struct failure *failure, const char *text)
{
    bool explains = rule->role.severity != TB_SEVERITY_NONE || (rule->role.control == TB_CONTROL_NONE && !rule->learns);

    if (!explains || is_reading(rule) || !tb_patterns_match(&rule->match, text, &adviser->values) ||
        tb_patterns_match(&rule->unless, text, NULL))
        return false;
    providers_look_up(&adviser->values);
    return tb_condition_holds(rule->condition, &adviser->values) &&
           (rule->near.count == 0 || matches_nearby(&rule->near, failure)) &&
           (rule->seen.count == 0 || tb_matcher_saw(adviser->matcher, rule));
}

const struct tb_rule *advice_find_rule(struct adviser *adviser, const struct failure *failure)
{
    const char *message = failure->error->message.data, *preamble = tb_buf_text(&failure->error->preamble);
    TB_AUTO_FREE char *reworded = advice_reword(adviser->rules, message);

    values_set_failure(&adviser->values, failure);
    for (size_t i = 0; i < adviser->rules->count; i++) {
        const struct tb_rule *rule = &adviser->rules->items[i];

        if (fits(adviser, rule, failure, message) || (reworded && fits(adviser, rule, failure, reworded)) ||
            (rule->why && fits(adviser, rule, failure, preamble)))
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
        if (!tb_strv_has(texts, text.data))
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

static const struct tb_rule *find_shared(const struct adviser *adviser, const char *name)
{
    for (size_t i = 0; i < adviser->rules->count; i++) {
        const struct tb_rule *rule = &adviser->rules->items[i];

        if (tb_equal(rule->kind, "advice") && tb_patterns_match(&rule->match, name, NULL) &&
            tb_condition_holds(rule->condition, &adviser->values))
            return rule;
    }
    return NULL;
}

static void take_step(const struct tb_rule_step *step, const struct tb_strv *values, struct tb_diagnosis *diagnosis)
{
    struct tb_remedy *remedy = &diagnosis->remedy;
    TB_AUTO_FREE char *text = tb_template_fill(step->template, values);

    if (!text)
        return;
    if (step->action == TB_ACTION_ADVISE)
        add_advice(&diagnosis->advice, text, values);
    else if (step->action == TB_ACTION_CHECK && !diagnosis->wanted)
        diagnosis->wanted = tb_strdup(text);
    else if (step->action == TB_ACTION_PROVE && !tb_strv_has(&diagnosis->candidates, text))
        tb_strv_add(&diagnosis->candidates, text);
    else
        add_assignment(remedy, step->action, text, values);
    remedy->fresh_cache |= step->action == TB_ACTION_FRESH_CACHE;
    remedy->fewer_jobs |= step->action == TB_ACTION_FEWER_JOBS;
    remedy->retry |= step->action == TB_ACTION_RETRY;
}

/* Shared advice may use more of it, so the rules that are under way form a stack. */
static void take_steps(const struct adviser *adviser, const struct tb_rule *rule, struct tb_diagnosis *diagnosis)
{
    struct {
        const struct tb_rule *rule;
        size_t next;
    } stack[SHARED_DEPTH_MAX + 1] = {{rule}};

    for (int depth = rule ? 0 : -1; depth >= 0;) {
        if (stack[depth].next == stack[depth].rule->step_count) {
            depth--;
            continue;
        }
        const struct tb_rule_step *step = &stack[depth].rule->steps[stack[depth].next++];
        if (!tb_condition_holds(step->condition, &adviser->values))
            continue;
        if (step->template[0] != '@') {
            take_step(step, &adviser->values, diagnosis);
        } else if (depth < SHARED_DEPTH_MAX && (rule = find_shared(adviser, step->template))) {
            stack[++depth].rule = rule;
            stack[depth].next = 0;
        }
    }
}

/* The built-in rules write pip's and apt's commands as for an ordinary shell. */
static void adapt_command(char **advice, const struct tb_strv *values)
{
    static const struct {
        const char *condition, *usual, *here;
    } spellings[] = {
        {"installer = uv", "`python3 -m pip install ", "`uv pip install "},
        {"installer = poetry", "`python3 -m pip install ", "`poetry run pip install "},
        {"docker", "`sudo apt install ", "`apt-get update && apt-get install -y "},
    };

    for (size_t i = 0; i < TB_COUNT(spellings); i++) {
        char *old = *advice, *at = strstr(old, spellings[i].usual);

        if (!at || !tb_condition_holds(spellings[i].condition, values))
            continue;
        *advice = tb_format("%.*s%s%s", (int)(at - old), old, spellings[i].here, at + strlen(spellings[i].usual));
        free(old);
    }
}

void advice_give_shared(const struct adviser *adviser, const char *name, struct tb_diagnosis *diagnosis)
{
    take_steps(adviser, find_shared(adviser, name), diagnosis);
}

void advice_give(const struct adviser *adviser, const struct tb_rule *rule, struct tb_diagnosis *diagnosis)
{
    struct tb_strv *advice = &diagnosis->advice;

    take_steps(adviser, rule, diagnosis);
    if (rule->from_site)
        return; /* only the site knows how sure its rule is */
    for (size_t i = 0; i < advice->count; i++)
        adapt_command(&advice->items[i], &adviser->values);
    /* A match proves nothing, so this is a guess. */
    if (advice->count > 0 && !tb_after(advice->items[0], "tbuild does not know")) {
        TB_AUTO_FREE char *first = advice->items[0];

        advice->items[0] = tb_format(TB_GUESS_PREFIX "%s", first);
    }
}

char *tb_diagnosis_revise(struct tb_diagnosis *diagnosis, const struct tb_rules *rules, const char *name,
                          const struct tb_strv *values)
{
    for (size_t i = 0; i < values->count; i++)
        tb_vars_put(&diagnosis->values, values->items[i]);

    struct adviser adviser = {rules, .values = diagnosis->values};
    const struct tb_rule *rule = find_shared(&adviser, name);
    char *why = rule && rule->why ? tb_template_fill(rule->why, &adviser.values) : NULL;
    if (!why)
        return NULL;
    tb_strv_done(&diagnosis->advice);
    tb_remedy_done(&diagnosis->remedy);
    take_steps(&adviser, rule, diagnosis);
    for (size_t i = 0; i < diagnosis->advice.count; i++)
        adapt_command(&diagnosis->advice.items[i], &adviser.values);
    return why;
}
