/* The systemd unit that a process runs in, and what the journal says became of one. */
#include "tbuild/sys.h"

#include <string.h>
#include <systemd/sd-journal.h>
#include <systemd/sd-login.h>

enum { MOST_ENTRIES = 2000 };

char *tb_own_unit(void)
{
    char *unit = NULL;

    if (sd_pid_get_user_unit(0, &unit) < 0)
        sd_pid_get_unit(0, &unit);
    return unit;
}

static void add_match(sd_journal *journal, const char *field, const char *value)
{
    TB_AUTO_FREE char *match = tb_format("%s=%s", field, value);

    sd_journal_add_match(journal, match, 0);
    sd_journal_add_disjunction(journal);
}

/* Its own words, which name the cgroup, are in the system's journal. From version 251 the unit's manager repeats them,
 * and a user can read those of their own. */
static bool tells_of_kill(const char *message, const char *unit)
{
    return strstr(message, unit) && (strstr(message, "systemd-oomd killed") || tb_after(message, "MESSAGE=Killed /"));
}

bool tb_oomd_has_struck(const char *unit, time_t from, time_t until)
{
    sd_journal *journal = NULL;
    bool has_struck = false;
    uint64_t when_us = 0;
    const void *data;
    size_t length;

    if (sd_journal_open(&journal, SD_JOURNAL_LOCAL_ONLY) < 0)
        return false;
    add_match(journal, "_COMM", "systemd-oomd");
    add_match(journal, "UNIT", unit);
    add_match(journal, "USER_UNIT", unit);
    sd_journal_seek_realtime_usec(journal, (uint64_t)from * 1000000);
    for (int entries = 0; !has_struck && entries < MOST_ENTRIES && sd_journal_next(journal) > 0; entries++) {
        if (sd_journal_get_realtime_usec(journal, &when_us) < 0 || when_us / 1000000 > (uint64_t)until)
            break;
        if (sd_journal_get_data(journal, "MESSAGE", &data, &length) >= 0) {
            TB_AUTO_FREE char *message = tb_strndup(data, length);

            has_struck = tells_of_kill(message, unit);
        }
    }
    sd_journal_close(journal);
    return has_struck;
}
