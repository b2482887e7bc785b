#include "targets.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#ifndef STATX_BTIME /* before glibc 2.28 */
#include <linux/stat.h>
#endif

enum {
    CLOCK_SLACK_MS = 30,          /* files and processes are both dated by coarse clocks */
    LONG_AGO_SECONDS = 315619200, /* 2 January 1980: zip can still store it */
};

static uint64_t in_ms(int64_t seconds, long nanoseconds)
{
    return TB_MAX(seconds, 0) * 1000 + nanoseconds / 1000000;
}

uint64_t tb_target_now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return in_ms(now.tv_sec, now.tv_nsec) - CLOCK_SLACK_MS;
}

uint64_t tb_target_since_ms(const struct tb_process *tool)
{
    return tb_target_now_ms() - tb_process_age_ms(tool);
}

/* Linux 4.9 and some file systems do not tell. But make runs a rule without prerequisites only for a missing file. */
static bool was_created(const struct tb_target *target)
{
    struct statx info = {0};

    if (syscall(SYS_statx, AT_FDCWD, target->path, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &info) < 0 ||
        !(info.stx_mask & STATX_BTIME))
        return !target->has_prerequisites;
    return in_ms(info.stx_btime.tv_sec, info.stx_btime.tv_nsec) >= target->since_ms;
}

/* By its ctime, since tar and cp -p give what they make an old date. */
struct tb_target_state tb_target_examine(const struct tb_target *target)
{
    struct stat info;

    if (!target->path || lstat(target->path, &info) < 0 || !(S_ISREG(info.st_mode) || S_ISDIR(info.st_mode)) ||
        in_ms(info.st_ctim.tv_sec, info.st_ctim.tv_nsec) < target->since_ms)
        return (struct tb_target_state){0};
    return (struct tb_target_state){
        .is_folder = S_ISDIR(info.st_mode), .changed = true, .created = was_created(target)};
}

/* Returns the new path, or NULL. */
static char *move_to(const char *path, int folder_length, const char *folder, const char *prefix)
{
    struct stat info;

    for (unsigned number = 1;; number++) {
        char *aside = tb_format("%.*s/%shalf-made-%u-%s", folder_length, folder, prefix, number, tb_basename(path));
        bool is_free = lstat(aside, &info) < 0;

        if (is_free && rename(path, aside) == 0)
            return aside;
        free(aside);
        if (is_free)
            return NULL;
    }
}

char *tb_target_invalidate(const struct tb_target *target, const char *aside_folder)
{
    static const struct timespec long_ago[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = LONG_AGO_SECONDS}};
    struct tb_target_state state = tb_target_examine(target);
    const char *path = target->path;
    char *aside = NULL;

    if (!state.changed)
        return NULL;
    if (state.created && aside_folder)
        aside = move_to(path, strlen(aside_folder), aside_folder, "");
    if (state.created && !aside)
        aside = move_to(path, tb_basename(path) - path - 1, path, ".");
    if (aside) {
        char *note = tb_format("%s was left half made, and has been moved to %s", path, aside);

        free(aside);
        return note;
    }
    if (utimensat(AT_FDCWD, path, long_ago, AT_SYMLINK_NOFOLLOW) == 0)
        return tb_format("%s was left half updated, and has been given an old date so that it is made again", path);
    return tb_format("%s was left half made, and could not be marked so (%s): remove it before the next build", path,
                     strerror(errno));
}
