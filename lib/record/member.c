/* The files of a record, and the lock that tells whether its run still lives. */
#include "store.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int record_open_member(const char *folder, const char *name)
{
    TB_AUTO_FREE char *path = tb_format("%s/%s", folder, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    return fd < 0 ? -errno : fd;
}

struct flock record_find_lock(const char *folder)
{
    struct flock lock = {.l_type = F_RDLCK};
    int fd = record_open_member(folder, RUN_FILE);

    if (fd < 0 || fcntl(fd, F_GETLK, &lock) < 0)
        lock.l_type = F_UNLCK;
    if (fd >= 0)
        close(fd);
    return lock;
}

bool tb_record_is_live(const char *folder)
{
    return record_find_lock(folder).l_type != F_UNLCK;
}

int tb_record_open_log(const char *folder)
{
    return record_open_member(folder, LOG_FILE);
}
