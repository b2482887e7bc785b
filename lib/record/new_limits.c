/* `tbuild set` leaves a file in the run's record, and the supervisor removes it when it has taken it in. So whoever may
 * write the record may change the limits, and a run that is waiting or suspended gets them when it goes on. */
#include "store.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { POLL_MS = 50, PATIENCE_MS = 5000 };

static int64_t read_limit(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return json_is_integer(value) ? TB_MAX(json_integer_value(value), TB_LIMIT_UNCHANGED) : TB_LIMIT_UNCHANGED;
}

struct tb_new_limits tb_record_take_limits(const char *folder)
{
    json_t *object = record_load_member(folder, LIMITS_FILE);
    struct tb_new_limits limits = {read_limit(object, "memory_kib"), read_limit(object, "jobs")};

    if (object) {
        TB_AUTO_FREE char *path = tb_format("%s/" LIMITS_FILE, folder);

        unlink(path);
    }
    json_decref(object);
    return limits;
}

/* Root may be writing in another user's folder, so no link is followed. */
static int put(const char *path, struct tb_new_limits limits)
{
    TB_AUTO_FREE char *draft = tb_format("%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);

    if (fd < 0)
        return -errno;
    json_t *object = json_pack("{si sI sI}", "format", TB_REPORT_FORMAT, "memory_kib", (json_int_t)limits.memory_kib,
                               "jobs", (json_int_t)limits.jobs);
    int status = json_dumpfd(object, fd, 0) == 0 && fchmod(fd, 0644) == 0 && rename(draft, path) == 0 ? 0 : -errno;
    json_decref(object);
    close(fd);
    unlink(draft);
    return status;
}

int tb_record_set_limits(const char *folder, struct tb_new_limits limits)
{
    TB_AUTO_FREE char *path = tb_format("%s/" LIMITS_FILE, folder);

    if (!tb_record_is_live(folder))
        return -ESRCH;
    struct tb_new_limits pending = tb_record_take_limits(folder);
    limits.memory_kib = limits.memory_kib == TB_LIMIT_UNCHANGED ? pending.memory_kib : limits.memory_kib;
    limits.jobs = limits.jobs == TB_LIMIT_UNCHANGED ? pending.jobs : limits.jobs;

    int status = put(path, limits);
    for (unsigned waited_ms = 0; status == 0 && access(path, F_OK) == 0; waited_ms += POLL_MS) {
        usleep(POLL_MS * 1000);
        status = !tb_record_is_live(folder) ? -ESRCH : waited_ms < PATIENCE_MS ? 0 : -EINPROGRESS;
    }
    return status;
}
