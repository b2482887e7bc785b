/* Finds earlyoom and systemd-oomd, and reads earlyoom's thresholds from its command line. */
#include "tbuild/sys.h"

#include <dirent.h>
#include <string.h>

enum { DEFAULT_PERCENT = 10 };

/* Options may be run together, up to the first that takes a value. Returns 0 where it is not given. */
static double value_of(char *const *arguments, char letter)
{
    double value = 0;

    for (char *const *at = arguments + 1; *at; at++) {
        const char *option = **at == '-' && (*at)[1] != '-' ? strpbrk(*at, "mMsSrN") : NULL;
        const char *text = !option ? NULL : option[1] ? option + 1 : at[1];

        if (text && *option == letter)
            value = strtod(text, NULL); /* after a comma comes the lower one, for SIGKILL */
    }
    return value > 0 && value < 1e15 ? value : 0;
}

/* Given both a share and a size, it goes by the lower. */
static uint64_t threshold_kib(double percent, double kib, uint64_t total_kib)
{
    double share_kib = TB_MIN(percent > 0 ? percent : DEFAULT_PERCENT, 100) * total_kib / 100;

    return kib > 0 && (percent == 0 || kib < share_kib) ? kib : share_kib;
}

void tb_earlyoom_parse(char *const *arguments, const struct tb_memory *memory, struct tb_oom_daemons *daemons)
{
    daemons->earlyoom_memory_kib = threshold_kib(value_of(arguments, 'm'), value_of(arguments, 'M'), memory->total_kib);
    daemons->earlyoom_swap_kib =
        threshold_kib(value_of(arguments, 's'), value_of(arguments, 'S'), memory->disk_swap_kib + memory->zram_kib);
}

struct tb_oom_daemons tb_oom_daemons_find(const struct tb_memory *memory)
{
    struct tb_oom_daemons daemons = {0};
    DIR *proc = opendir("/proc");

    for (struct dirent *file; proc && (file = readdir(proc));) {
        TB_CLEANUP(tb_strv_done) struct tb_strv arguments = {0};
        struct tb_process process;

        if (!tb_is_number(file->d_name) || tb_process_read(strtol(file->d_name, NULL, 10), &process) < 0)
            continue;
        /* Anyone can give a process such a name, but not the uid of a system account. */
        if (!tb_is_one_of(process.name, "earlyoom systemd-oomd") || !tb_is_system_user(tb_process_user(process.pid)))
            continue;
        daemons.has_oomd |= tb_equal(process.name, "systemd-oomd");
        tb_process_words(process.pid, "cmdline", &arguments);
        if (tb_equal(process.name, "earlyoom") && arguments.count > 0 && !tb_strv_has(&arguments, "--dryrun"))
            tb_earlyoom_parse(arguments.items, memory, &daemons);
    }
    if (proc)
        closedir(proc);
    return daemons;
}
