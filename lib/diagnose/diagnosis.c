/* The result of a diagnosis, and who frees its parts. */
#include "tbuild/diagnose.h"

#include <string.h>

bool tb_remedy_is_empty(const struct tb_remedy *remedy)
{
    return remedy->set.count + remedy->append.count + remedy->remove.count + remedy->configure.count == 0 &&
           !remedy->fresh_cache && !remedy->fewer_jobs && !remedy->retry;
}

void tb_remedy_done(struct tb_remedy *remedy)
{
    tb_strv_done(&remedy->set);
    tb_strv_done(&remedy->append);
    tb_strv_done(&remedy->remove);
    tb_strv_done(&remedy->configure);
    *remedy = (struct tb_remedy){0};
}

void tb_diagnosis_add_evidence(struct tb_diagnosis *diagnosis, const char *advice, enum tb_certainty certainty,
                               const char *text)
{
    diagnosis->evidence = tb_resize(diagnosis->evidence, diagnosis->evidence_count + 1, sizeof *diagnosis->evidence);
    diagnosis->evidence[diagnosis->evidence_count++] =
        (struct tb_evidence){tb_strdup(advice), tb_strdup(text), certainty};
}

const struct tb_evidence *tb_diagnosis_evidence(const struct tb_diagnosis *diagnosis, const char *advice)
{
    for (size_t i = diagnosis->evidence_count; i-- > 0;)
        if (tb_equal(diagnosis->evidence[i].advice, advice))
            return &diagnosis->evidence[i];
    return NULL;
}

char *tb_advice_command(const char *advice)
{
    size_t length = strlen(advice);
    const char *open = tb_ends_with(advice, "`") ? memrchr(advice, '`', length - 1) : NULL;

    return open ? tb_strndup(open + 1, advice + length - 2 - open) : NULL;
}

void tb_error_done(struct tb_error *error)
{
    for (size_t i = 0; i < error->context_count; i++)
        free(error->context[i].text);
    free(error->context);
    free(error->text);
    free(error->kind);
    free(error->file);
    free(error->why);
    tb_strv_done(&error->symbols);
    *error = (struct tb_error){0};
}

void tb_diagnosis_done(struct tb_diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->other_count; i++) {
        tb_error_done(&diagnosis->others[i].error);
        free(diagnosis->others[i].target);
    }
    for (size_t i = 0; i < diagnosis->passed_over_count; i++)
        tb_error_done(&diagnosis->passed_over[i].error);
    for (size_t i = 0; i < diagnosis->evidence_count; i++) {
        free(diagnosis->evidence[i].advice);
        free(diagnosis->evidence[i].text);
    }
    free(diagnosis->evidence);
    free(diagnosis->wanted);
    tb_strv_done(&diagnosis->candidates);
    tb_strv_done(&diagnosis->values);
    free(diagnosis->step_log.text);
    free(diagnosis->target);
    tb_error_done(&diagnosis->cause);
    tb_strv_done(&diagnosis->advice);
    tb_remedy_done(&diagnosis->remedy);
    tb_strv_done(&diagnosis->learned_facts);
    tb_strv_done(&diagnosis->learned_variables);
    *diagnosis = (struct tb_diagnosis){0};
}
