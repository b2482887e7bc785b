/* Makes a job write to another folder. Most side files follow the output; the tables have those that do not. */
#include "tbuild/remedy.h"

#include <string.h>

enum path_kind { NO_PATH, FILE_PATH, FOLDER_PATH };

/* The path is the next word, or follows "=". Options for the linker, the preprocessor or nvcc's host compiler count. */
static const struct {
    const char *options;
    enum path_kind kind;
} writers[] = {
    {"-o --output --output-file -MF -MJ --dependency-output --dependency-file -dependency-file --serialize-diagnostics "
     "-aux-info -dumpbase -fprofile-note -ftime-trace -foptimization-record-file -fmodule-output -fdeps-file -Map "
     "--Map "
     "--out-implib --print-archive-stats --why-extract --reproduce --MD",
     FILE_PATH},
    {"-odir --output-directory --keep-dir -keep-dir -dumpdir -J -module-dir -fmodules-cache-path "
     "-fcrash-diagnostics-dir --thinlto-cache-dir",
     FOLDER_PATH},
};
static const char take_no_next_word[] = "-ftime-trace -fmodule-output";
static const char *const joined_writers[] = {"-MF", "-MJ", "-J"};
static const char relays[] = "-Xlinker -Xclang -Xpreprocessor -Xassembler -Xcompiler --compiler-options "
                             "--linker-options";
/* These write where no option can say. */
static const char *const unknown_writers[] = {"-fmodules-ts", "-fdiagnostics-format=sarif-file",
                                              "-fdiagnostics-format=json-file", "-fdiagnostics-add-output"};

struct redirection {
    const char *folder;
    enum path_kind next; /* what the next word is */
    bool keeps_files, is_unknown;
};

static enum path_kind kind_of(const char *option)
{
    for (size_t i = 0; i < TB_COUNT(writers); i++)
        if (tb_is_one_of(option, writers[i].options))
            return writers[i].kind;
    return NO_PATH;
}

static void add_path(struct tb_buf *out, const struct redirection *to, enum path_kind kind, const char *path)
{
    tb_buf_printf(out, "%s/%s", to->folder, kind == FILE_PATH ? tb_basename(path) : "");
}

/* The length of the option, if a path that it writes is joined to it. */
static size_t joined_option(const char *word, enum path_kind *ret)
{
    TB_AUTO_FREE char *name = tb_name_of(word);

    *ret = kind_of(name);
    if (*ret != NO_PATH)
        return strchr(word, '=') ? strlen(name) + 1 : 0;
    *ret = FILE_PATH;
    if (strchr(word, '=') &&
        (tb_after(word, "-fdump-") || (tb_after(word, "-a") && !name[2 + strspn(name + 2, "cdghlmns")])))
        return strlen(name) + 1;
    for (size_t i = 0; i < TB_COUNT(joined_writers); i++) {
        if (tb_after(word, joined_writers[i])) {
            *ret = kind_of(joined_writers[i]);
            return strlen(joined_writers[i]);
        }
    }
    return tb_after(word, "-o") && strpbrk(word, "./") && !strchr(word, '=') ? 2 : 0;
}

static void add_word(struct tb_buf *out, struct redirection *to, const char *word, bool for_preprocessor)
{
    enum path_kind kind = to->next;
    size_t option = kind == NO_PATH ? joined_option(word, &kind) : 0;

    if (to->next != NO_PATH || option > 0) {
        tb_buf_add(out, word, option);
        add_path(out, to, kind, word + option);
        to->next = NO_PATH;
        return;
    }
    for (size_t i = 0; i < TB_COUNT(unknown_writers); i++)
        to->is_unknown |= tb_after(word, unknown_writers[i]) != NULL;
    to->keeps_files |= tb_is_one_of(word, "--keep -keep --save-temps -save-temps");
    if (!tb_is_one_of(word, take_no_next_word))
        to->next = for_preprocessor && tb_is_one_of(word, "-MD -MMD") ? FILE_PATH : kind_of(word);
    tb_buf_puts(out, tb_is_one_of(word, "-save-temps=cwd") ? "-save-temps=obj" : word);
}

/* A list for another program, as in -Wl,-Map,file and -Xcompiler=-MF,file. */
static void add_list(struct tb_buf *out, struct redirection *to, const char *list)
{
    TB_AUTO_FREE char *copy = tb_strdup(list);

    for (char *rest = copy; rest;) {
        add_word(out, to, strsep(&rest, ","), tb_after(list, "-Wp,"));
        tb_buf_puts(out, rest ? "," : "");
    }
}

static char *redirect(struct redirection *to, const char *before, const char *word)
{
    TB_AUTO_FREE char *name = tb_name_of(word);
    struct tb_buf out = {0};

    if (tb_is_one_of(name, relays)) {
        tb_buf_add(&out, word, TB_MIN(strlen(name) + 1, strlen(word)));
        if (strchr(word, '='))
            add_list(&out, to, word + strlen(name) + 1);
    } else if (tb_is_one_of(before, relays) || (tb_after(word, "-W") && word[2] && word[3] == ',')) {
        add_list(&out, to, word);
    } else {
        add_word(&out, to, word, false);
    }
    return tb_buf_take(&out);
}

static void add_option(struct tb_strv *command, const char *option, const char *folder, const char *file)
{
    tb_strv_add(command, option);
    tb_strv_take(command, tb_format("%s/%s", folder, file));
}

/* gfortran also reads modules from where it writes them. */
static void redirect_modules(const struct tb_strv *command, const char *folder, struct tb_strv *changed)
{
    bool named = false;

    for (char **at = command->items; *at; at++) {
        const char *old = tb_after(*at, "-J");

        if (old && (*old || at[1]))
            tb_strv_take(changed, tb_format("-I%s", *old ? old : at[1]));
        named |= old || tb_equal(*at, "-module-dir");
    }
    if (!named)
        add_option(changed, "-J", folder, "");
}

bool tb_redirect_outputs(struct tb_strv *command, const char *folder)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv changed = {0};
    const char *program = tb_basename(command->items[0]);
    struct redirection to = {folder};
    struct tb_driver_files files;

    if (!tb_driver_is_job(command->items, &files) || files.has_unknown_writes)
        return false;
    tb_strv_add(&changed, command->items[0]);
    for (size_t i = 1; i < command->count; i++)
        tb_strv_take(&changed, redirect(&to, command->items[i - 1], command->items[i]));
    if (!files.output)
        add_option(&changed, "-o", folder, *files.implied_output ? files.implied_output : "a.out");
    if (to.keeps_files && (tb_program_abilities(program) & TB_HAS_THREADS))
        add_option(&changed, "--keep-dir", folder, "");
    else if (to.keeps_files)
        tb_strv_add(&changed, "-save-temps=obj");
    if (strstr(program, "gfortran") || strstr(program, "flang"))
        redirect_modules(command, folder, &changed);
    if (!to.is_unknown)
        TB_SWAP(*command, changed);
    return !to.is_unknown;
}
