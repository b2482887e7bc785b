/* tbuild set: changes a running build's limits. */
#include "commands.h"

#include <errno.h>
#include <string.h>

static int read_size(void *field, const char *text)
{
    uint64_t kib = 0;
    int status = tb_equal(text, "none") ? 0 : tb_flag_size.read(&kib, text);

    *(int64_t *)field = kib;
    return status;
}

static int read_count(void *field, const char *text)
{
    *(int64_t *)field = tb_is_number(text) && strlen(text) < 7 ? strtol(text, NULL, 10) : 0;
    return *(int64_t *)field > 0 || tb_equal(text, "none") ? 0 : -EINVAL;
}

static const struct tb_flag_type size_or_none = {"a size such as 800M or 6G, or none", read_size};
static const struct tb_flag_type count_or_none = {"a number from 1 up, or none", read_count};

static const struct tb_flag flags[] = {
    {"memory", "SIZE", "The most that the build may hold, or none", &size_or_none,
     offsetof(struct tb_new_limits, memory_kib)},
    {"jobs", "N", "The most jobs that may run at once, or none", &count_or_none, offsetof(struct tb_new_limits, jobs),
     'j'},
    {0},
};

static const struct usage usage = {"tbuild set", "[RUN] [--memory SIZE] [--jobs N]",
                                   "Changes a running build's limits. Jobs beyond them are paused, or evicted and run "
                                   "again later. RUN is a name or an id; the default is the latest that is running.",
                                   flags, 1};

int set_main(int argc, char **argv)
{
    struct tb_new_limits limits = {TB_LIMIT_UNCHANGED, TB_LIMIT_UNCHANGED};
    TB_AUTO_FREE char *folder = NULL;

    if (flags_parse_run(&usage, &limits, argc, argv, true, &folder) != 0)
        return EXIT_TBUILD;
    if (limits.memory_kib == TB_LIMIT_UNCHANGED && limits.jobs == TB_LIMIT_UNCHANGED)
        return tb_fail("set needs something to change: --memory SIZE or --jobs N");
    const char *id = tb_basename(folder);
    int status = tb_record_set_limits(folder, limits);

    if (status == -ESRCH)
        return tb_fail("%s is not running", id);
    if (status < 0 && status != -EINPROGRESS)
        return tb_fail("cannot change %s: %s", id, strerror(-status));
    tb_say(status == 0 ? "%s has its new limits" : "%s is not building just now, and gets its new limits when it is",
           id);
    return 0;
}
