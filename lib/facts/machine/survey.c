/* Asks the disk, Python and apt side by side. */
#include "../probe.h"
#include "search.h"

enum { LIMIT_MS = 2700 }; /* which leaves time to end them */

/* For a name without a dot, this runs none of the module's code. */
static const char find_module[] = "import importlib.util, sys\n"
                                  "print('present' if importlib.util.find_spec(sys.argv[1]) else 'absent')";

/* Takes a pattern, and the names. apt-cache would take seconds where it has no cache, as in every container, and then
 * write one. */
static const char find_packages[] =
    "pattern=$1; shift; dpkg-query -W -f '${db:Status-Status}: ${Package}\\n' -- \"$@\"\n"
    "eval \"$(apt-config shell lists Dir::State::lists/d)\"\n"
    "{ /usr/lib/apt/apt-helper cat-file \"$lists\"*_Packages* && printf '\\nPackage: -\\n'; } |\n"
    "    LC_ALL=C grep -aE '^(Package|Provides):' | LC_ALL=C grep -aF \"$pattern\"";

static void start_apt(struct probe *probe, const struct probe_setting *setting, const struct tb_strv *packages)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv words = {0};
    TB_CLEANUP(tb_buf_done) struct tb_buf pattern = {0};

    tb_buf_puts(&pattern, ": -\n: bash");
    for (size_t i = 0; i < packages->count; i++)
        tb_buf_printf(&pattern, "\n %s", packages->items[i]);
    tb_strv_split(&words, "/bin/sh -c", " ");
    tb_strv_add(&words, find_packages);
    tb_strv_add(&words, "sh");
    tb_strv_add(&words, pattern.data);
    tb_strv_add_all(&words, packages->items);
    probe_start(probe, setting, (const char *const *)words.items);
}

static bool lists(const struct tb_strv *lines, const char *field, const char *package)
{
    bool listed = false;

    for (size_t i = 0; i < lines->count && !listed; i++) {
        TB_CLEANUP(tb_strv_done) struct tb_strv words = {0};

        tb_strv_split(&words, tb_after(lines->items[i], field) ? lines->items[i] : "", " ,");
        listed = tb_strv_has(&words, package);
    }
    return listed;
}

/* Lists without bash have not been fetched, and those without our "-" were not read to their end. */
static void read_apt(const char *output, const struct tb_strv *packages, struct tb_strv *states)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv lines = {0};

    tb_strv_split(&lines, output, "\n");
    bool is_whole = lists(&lines, "Package:", "bash") && lists(&lines, "Package:", "-");
    for (char **name = packages->items; name && *name; name++) {
        if (lists(&lines, "installed:", *name))
            tb_vars_set(states, *name, "installed");
        else if (lists(&lines, "Package:", *name))
            tb_vars_set(states, *name, "available");
        else if (is_whole && !lists(&lines, "Provides:", *name))
            tb_vars_set(states, *name, "lacking");
    }
}

struct tb_survey tb_survey(const struct tb_survey_query *query)
{
    TB_CLEANUP(probe_done) struct probe files = {0}, python = {0}, apt = {0};
    struct probe_setting setting = {query->vars, "/", LIMIT_MS, .strict = true};
    struct tb_survey survey = {0};

    if (query->search.names.count > 0)
        probe_start_function(&files, &setting, search_files, (void *)&query->search);
    if (query->module)
        probe_start(&python, &setting, (const char *[]){query->python, "-B", "-c", find_module, query->module, NULL});
    if (query->packages.count > 0)
        start_apt(&apt, &setting, &query->packages);

    bool searches = files.pid > 0;
    tb_strv_split(&survey.files, probe_finish(&files), "\n");
    survey.searched_all = searches && !files.cut_short && files.wait_status == 0;
    if (tb_ends_with(probe_answer(&python), "absent\n"))
        survey.module = TB_MODULE_ABSENT;
    if (tb_ends_with(probe_answer(&python), "present\n"))
        survey.module = TB_MODULE_PRESENT;
    read_apt(probe_finish(&apt), &query->packages, &survey.packages);
    return survey;
}

void tb_survey_done(struct tb_survey *survey)
{
    tb_strv_done(&survey->files);
    tb_strv_done(&survey->packages);
}
