/* Why pip calls a wheel "not supported on this platform". It goes by the name alone:
 * distribution-version[-build]-python-abi-platform.whl, where a dot in a tag means "or". */
#include "tbuild/plan.h"

#include <stdlib.h>
#include <string.h>

enum part { PYTHON, ABI, PLATFORM, PART_COUNT };

static const char *const part_names[] = {"python", "abi", "platform"};
static const char *const processors[] = {"x86_64", "aarch64", "armv7l", "i686", "ppc64le", "s390x", "riscv64"};

struct trial {
    struct tb_strv offered[PART_COUNT];
    struct tb_strv best; /* the parts of the tag that pip likes best */
    bool accepted[PART_COUNT], supported;
    bool has_manylinux;
};

static void try_tag(struct trial *trial, const char *tag)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv parts = {0};
    bool all = true;

    tb_strv_split(&parts, tag, "-");
    if (parts.count == PART_COUNT) {
        for (size_t i = 0; i < PART_COUNT; i++) {
            bool offered = tb_strv_has(&trial->offered[i], parts.items[i]);

            /* cp36 is accepted by later Pythons too, but only with an ABI that they all share. */
            trial->accepted[i] |=
                offered && (i != PYTHON || trial->best.count == 0 || tb_equal(parts.items[i], trial->best.items[i]) ||
                            tb_strv_has(&trial->offered[ABI], parts.items[ABI]));
            all &= offered;
        }
        trial->supported |= all;
        trial->has_manylinux |= tb_after(parts.items[PLATFORM], "manylinux_") != NULL;
        if (trial->best.count == 0)
            tb_strv_add_all(&trial->best, parts.items);
    }
}

/* cp310 is Python 3.10. */
static char *name_python(const char *tag)
{
    const char *digits = tag + strcspn(tag, "0123456789");

    if (!*digits)
        return tb_strdup(tag);
    return tb_format("%s %c%s%s", tb_after(tag, "pp") ? "PyPy" : "Python", digits[0], digits[1] ? "." : "", digits + 1);
}

static const char *processor_of(const char *platform)
{
    for (size_t i = 0; i < TB_COUNT(processors); i++)
        if (tb_ends_with(platform, processors[i]))
            return processors[i];
    return NULL;
}

static char *explain_python(const struct trial *trial, struct tb_strv *advice)
{
    TB_AUTO_FREE char *theirs = name_python(trial->offered[PYTHON].items[0]),
                      *ours = name_python(trial->best.items[PYTHON]);
    char *text = tb_format("it is for %s, and this is %s (%s)", theirs, ours, trial->best.items[PYTHON]);

    tb_strv_take(advice,
                 tb_format("Install it with the pip of %s, or get a wheel for %s", theirs, trial->best.items[PYTHON]));
    return text;
}

static char *explain_platform(const struct trial *trial, const struct tb_wheel_target *target, struct tb_strv *advice)
{
    const char *theirs = trial->offered[PLATFORM].items[0], *ours = trial->best.items[PLATFORM];
    const char *their_processor = processor_of(theirs), *our_processor = processor_of(ours);

    if (!strstr(theirs, "linux") || tb_after(theirs, "musl") || !their_processor ||
        !tb_equal(their_processor, our_processor)) {
        tb_strv_take(advice,
                     tb_format("Get a wheel for linux_%s, or build from source", our_processor ? our_processor : ours));
        return tb_format("it is for another processor or system; this is Linux on %s",
                         our_processor ? our_processor : ours);
    }
    if (!trial->has_manylinux) {
        tb_strv_take(advice, tb_format("Upgrade pip: %s -m pip install --upgrade pip", target->python));
        return tb_format("pip %s is too old to know it, or else glibc is too old for it",
                         target->pip ? target->pip : "(not found)");
    }
    tb_strv_add(advice, "Get a wheel for an older manylinux, or build from source");
    return tb_format("it needs a newer glibc; the newest that this system takes is %s", ours);
}

static char *explain(const struct trial *trial, enum part part, const struct tb_wheel_target *target,
                     struct tb_strv *advice)
{
    if (trial->accepted[part])
        return tb_strdup("accepted");
    if (part == ABI)
        return tb_format("this Python's ABI is %s", trial->best.items[ABI]);
    return part == PYTHON ? explain_python(trial, advice) : explain_platform(trial, target, advice);
}

static struct tb_wheel_fit describe_trial(const struct trial *trial, char *const *values,
                                          const struct tb_wheel_target *target)
{
    struct tb_wheel_fit fit = {.supported = trial->supported};

    for (enum part part = 0; part < PART_COUNT; part++)
        fit.tags[part] = (struct tb_wheel_tag){part_names[part], tb_strdup(values[part]),
                                               explain(trial, part, target, &fit.advice), trial->accepted[part]};
    if (!trial->supported && fit.advice.count == 0)
        tb_strv_take(&fit.advice, tb_format("Get a wheel whose tags are %s-%s, and do not rename it",
                                            trial->best.items[PYTHON], trial->best.items[ABI]));
    return fit;
}

bool tb_wheel_judge(const char *file_name, const struct tb_wheel_target *target, struct tb_wheel_fit *ret)
{
    TB_AUTO_FREE char *stem =
        tb_strndup(file_name, tb_ends_with(file_name, ".whl") ? strlen(file_name) - strlen(".whl") : 0);
    TB_CLEANUP(tb_strv_done) struct tb_strv fields = {0};
    struct trial trial = {0};

    tb_strv_split(&fields, stem, "-");
    bool valid = fields.count == 5 || fields.count == 6;
    char *const *values = valid ? fields.items + fields.count - PART_COUNT : NULL;
    for (size_t i = 0; valid && i < PART_COUNT; i++) {
        tb_strv_split(&trial.offered[i], values[i], ".");
        valid = trial.offered[i].count > 0;
    }
    for (size_t i = 0; valid && i < target->tags.count; i++)
        try_tag(&trial, target->tags.items[i]);
    valid = trial.best.count > 0;
    if (valid)
        *ret = describe_trial(&trial, values, target);
    for (size_t i = 0; i < PART_COUNT; i++)
        tb_strv_done(&trial.offered[i]);
    tb_strv_done(&trial.best);
    return valid;
}

void tb_wheel_fit_done(struct tb_wheel_fit *fit)
{
    for (size_t i = 0; i < TB_WHEEL_TAGS; i++) {
        free(fit->tags[i].value);
        free(fit->tags[i].text);
    }
    tb_strv_done(&fit->advice);
}
