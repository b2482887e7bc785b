/* Edits a list of advice so that it still reads as one. */
#include "tbuild/remedy.h"

#include <ctype.h>

static void replace(struct tb_strv *advice, size_t at, char *text)
{
    free(advice->items[at]);
    advice->items[at] = text;
}

void tb_advice_lead(struct tb_diagnosis *diagnosis, const char *text, enum tb_certainty certainty, const char *evidence)
{
    struct tb_strv *advice = &diagnosis->advice;
    const char *guess = advice->count > 0 ? tb_after(advice->items[0], TB_GUESS_PREFIX) : NULL;

    if (guess)
        replace(advice, 0, tb_strdup(guess));
    tb_strv_insert(advice, 0, text);
    tb_diagnosis_add_evidence(diagnosis, text, certainty, evidence);
}

void tb_advice_drop(struct tb_diagnosis *diagnosis, size_t at)
{
    struct tb_strv *advice = &diagnosis->advice;
    bool was_guess = tb_after(advice->items[at], TB_GUESS_PREFIX);

    tb_strv_remove(advice, at);
    if (at > 0 || advice->count == 0 || tb_diagnosis_evidence(diagnosis, advice->items[0]))
        return;
    const char *first = tb_after(advice->items[0], "Or ") ? tb_after(advice->items[0], "Or ") : advice->items[0];
    replace(advice, 0,
            tb_format("%s%c%s", was_guess ? TB_GUESS_PREFIX : "", toupper((unsigned char)*first), first + 1));
}
