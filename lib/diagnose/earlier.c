#include "earlier.h"

#include <string.h>

/* Kinds that say that a build step was never done, and kinds that say so if they name what it would have made. */
static const char step_not_done[] = "configure-unfinished objects-not-compiled";
static const char file_not_made[] = "input-missing library-missing header-missing generated-file-missing "
                                    "shared-library-missing";

static const char *const complaints[] = {"fail",      "exit",           "returned",  "could not",
                                         "unable to", "error occurred", "see above", "error while"};

/* Whether the line says no more than that something went wrong. */
static bool is_summary(const struct error *error, const struct tb_rule *rule)
{
    if ((rule && rule->why) || is_first_hand(error->role) || (error->form == FORM_EXCEPTION && !error_may_wrap(error)))
        return false;
    for (size_t i = 0; i < TB_COUNT(complaints); i++)
        if (strcasestr(error->message.data, complaints[i]))
            return true;
    return false;
}

static struct error *specific_line_above(struct adviser *adviser, const struct failure *failure)
{
    for (struct error *above = failure->error->before; above; above = above->before) {
        const struct tb_rule *rule = advice_find_rule(adviser, &(struct failure){above, failure->target});

        if (rule && rule->why)
            return above;
    }
    return NULL;
}

/* Whether the text names the failed job's target, or a library or file of its folder. */
static bool names_product_of(const char *text, const struct error *failed)
{
    static const char *const around[][2] = {{"/", "/"}, {"'", "/"}, {"lib", "."}, {"-l", ":"}};
    const char *folder = failed->folder ? tb_basename(failed->folder) : "";

    if (failed->target && strchr(tb_basename(failed->target), '.') && strstr(text, tb_basename(failed->target)))
        return true;
    TB_AUTO_FREE char *ended = tb_format("%s:", text);
    for (size_t i = 0; *folder && i < TB_COUNT(around); i++) {
        TB_AUTO_FREE char *name = tb_format("%s%s%s", around[i][0], folder, around[i][1]);

        if (strstr(ended, name))
            return true;
    }
    return false;
}

static struct error *failure_passed_over(const struct seen_errors *seen, const struct error *error, const char *kind)
{
    struct tb_source_location location;
    const char *missing = tb_location_read(error->message.data, &location) ? location.rest : error->message.data;

    for (size_t i = seen->count; i-- > 0;) {
        struct error *failed = seen->items[i];

        if (failed->line >= error->line || !failed->confirmed || failed->role.severity < TB_SEVERITY_HINT ||
            error_is_probe(failed) || says_the_same(failed->text, error->text, false))
            continue;
        if (tb_is_one_of(kind, step_not_done) ? error->work - failed->work < WORK_SUCCESS
                                              : tb_is_one_of(kind, file_not_made) && names_product_of(missing, failed))
            return failed;
    }
    return NULL;
}

struct failure earlier_failure(struct adviser *adviser, const struct seen_errors *seen, const struct failure *failure)
{
    const struct tb_rule *rule = advice_find_rule(adviser, failure);
    struct error *specific = is_summary(failure->error, rule) ? specific_line_above(adviser, failure) : NULL;
    struct error *first = rule ? failure_passed_over(seen, failure->error, rule->kind) : NULL;

    if (specific)
        return (struct failure){specific, failure->target, failure->progress};
    return first ? (struct failure){first, first->target, failure->progress} : *failure;
}
