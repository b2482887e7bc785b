/* What replays and the build's own settings have shown, as advice. */
#include "trials.h"

#include <string.h>

static void add_export(struct tb_buf *command, const char *name, const char *value)
{
    if (!value)
        return;
    tb_buf_printf(command, "%s %s=", command->length > 0 ? "" : "export", name);
    tb_buf_add_quoted(command, value);
}

static char *as_command(const struct tb_remedy *remedy, const struct tb_strv *vars)
{
    const struct tb_strv *lists[] = {&remedy->set, &remedy->append, &remedy->remove};
    struct tb_buf command = {0};

    for (size_t i = 0; i < TB_COUNT(lists); i++) {
        for (size_t j = 0; j < lists[i]->count; j++) {
            TB_AUTO_FREE char *name = tb_name_of(lists[i]->items[j]);
            const char *words = tb_vars_get(lists[i], name), *before = tb_vars_get(vars, name);
            TB_AUTO_FREE char *value = lists[i] == &remedy->set      ? tb_strdup(words)
                                       : lists[i] == &remedy->append ? tb_value_append(name, before, words)
                                                                     : tb_value_remove(before, words);

            add_export(&command, name, value);
        }
    }
    tb_buf_puts(&command, command.length > 0 && remedy->configure.count > 0 ? " && " : "");
    tb_buf_add_command(&command, remedy->configure.items);
    return tb_buf_take(&command);
}

/* What is left is advice on the source, which is the better cure. */
static void drop_guessed_settings(struct tb_diagnosis *diagnosis)
{
    for (size_t i = diagnosis->advice.count; i-- > 0;) {
        const char *advice = diagnosis->advice.items[i];

        if (strstr(advice, "export ") || strstr(advice, "apt install") || strstr(advice, "CMakeCache") ||
            strstr(advice, "tbuild does not know") || strstr(advice, "grep FLAGS"))
            tb_advice_drop(diagnosis, i);
    }
}

static const char *how_to_deliver(const struct tb_trial *trial)
{
    if (trial->dropped)
        return "Take that flag out of the project's build files.";
    return trial->compiler ? "Configure the build afresh with that compiler."
                           : "Put that into the project's build files, whose own flags overrule any variable.";
}

void tb_conclude_proved(struct tb_diagnosis *diagnosis, const struct tb_failed_job *job, const struct tb_trial *trial,
                        struct tb_remedy remedy, const struct tb_strv *vars)
{
    TB_AUTO_FREE char *change = tb_trial_describe(trial), *command = as_command(&remedy, vars);
    const char *verb = tb_job_kind(job) == TB_LINKS ? "links" : "compiles";
    const struct tb_evidence *checked = trial->folder && diagnosis->advice.count > 0
                                            ? tb_diagnosis_evidence(diagnosis, diagnosis->advice.items[0])
                                            : NULL;
    TB_AUTO_FREE char *found = tb_format("%s%s", checked ? checked->text : "", checked ? " " : "");
    TB_AUTO_FREE char *evidence = tb_format("%sThe job fails as it is, and passes %s.", found, change);
    TB_AUTO_FREE char *advice = *command && !strchr(command, '`')
                                    ? tb_format("%sThis %s %s. For the whole build: `%s`", found, verb, change, command)
                                    : tb_format("This %s %s. %s", verb, change, how_to_deliver(trial));

    drop_guessed_settings(diagnosis);
    tb_advice_lead(diagnosis, advice, TB_PROVED, evidence);
    if (!trial->folder) /* whose remedy came with the check, and may set more */
        TB_SWAP(diagnosis->remedy, remedy);
    tb_remedy_done(&remedy);
}

/* Returns the name of the variable that holds it, or NULL. */
static char *find_own_flag(const char *part, const struct tb_strv *vars, char **ret_flag)
{
    for (size_t i = 0; i < vars->count; i++) {
        TB_CLEANUP(tb_strv_done) struct tb_strv flags = {0};
        TB_AUTO_FREE char *name = tb_name_of(vars->items[i]);

        if (tb_is_one_of(name, FLAG_VARIABLES) && tb_vars_get(vars, name))
            tb_strv_split(&flags, tb_vars_get(vars, name), " ");
        for (size_t j = 0; j < flags.count; j++) {
            if (flag_is_named(flags.items[j], part)) {
                *ret_flag = tb_strdup(flags.items[j]);
                return tb_strdup(name);
            }
        }
    }
    return NULL;
}

void tb_conclude_own_flag(struct tb_diagnosis *diagnosis, const struct tb_builder *builder)
{
    const char *part = diagnosis->candidates.count > 0 ? tb_after(diagnosis->candidates.items[0], "drop ") : NULL;
    TB_AUTO_FREE char *flag = NULL, *variable = part ? find_own_flag(part, builder->vars, &flag) : NULL;

    if (!variable)
        return;
    tb_remedy_done(&diagnosis->remedy);
    diagnosis->remedy = remedy_without_flag(flag, builder);

    TB_AUTO_FREE char *command = as_command(&diagnosis->remedy, builder->vars);
    TB_AUTO_FREE char *evidence = tb_format("%s is in your %s.", flag, variable);
    TB_AUTO_FREE char *advice = strchr(command, '`') ? tb_format("%s Take it out.", evidence)
                                                     : tb_format("%s Take it out: `%s`", evidence, command);
    tb_strv_done(&diagnosis->advice);
    tb_advice_lead(diagnosis, advice, TB_CHECKED, evidence);
}

void tb_conclude_disproved(struct tb_diagnosis *diagnosis, const struct tb_trial *trial)
{
    const char *change = trial->folder ? trial->folder : trial->flags;
    const char *mark = change && strpbrk(change, "= ") ? strpbrk(change, "= ") + 1 : change;
    bool is_remedy = false;

    for (size_t i = diagnosis->advice.count; mark && i-- > 0;) {
        TB_AUTO_FREE char *command = tb_advice_command(diagnosis->advice.items[i]);

        if (command && strstr(command, mark))
            tb_advice_drop(diagnosis, i);
    }
    for (size_t i = 0; mark && i < diagnosis->remedy.append.count; i++)
        is_remedy |= strstr(diagnosis->remedy.append.items[i], mark) != NULL;
    if (is_remedy)
        tb_remedy_done(&diagnosis->remedy);
}

/* Advice about memory or a crash still holds. */
void tb_conclude_passes_unchanged(struct tb_diagnosis *diagnosis)
{
    if (!diagnosis->remedy.fewer_jobs && !diagnosis->remedy.retry) {
        tb_strv_done(&diagnosis->advice);
        tb_remedy_done(&diagnosis->remedy);
        diagnosis->remedy.retry = true;
    }
    tb_advice_lead(diagnosis,
                   "The job passes when it runs alone. Unless something has changed since, that points to too little "
                   "memory, to faulty hardware, or to a race: a file that it needs was still being made. Run the build "
                   "again.",
                   TB_CHECKED, "The job was run again, unchanged, and passed.");
}
