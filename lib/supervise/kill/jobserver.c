#include "jobserver.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* It is one of the words in $(.FEATURES) since 4.4. */
static bool loses_slots(pid_t make)
{
    static const char feature[] = " jobserver-fifo";
    struct tb_heap heap;

    if (tb_heap_open(make, &heap) < 0)
        return false;
    bool found = tb_heap_holds(&heap, feature, strlen(feature));
    tb_heap_close(&heap);
    return found;
}

/* make names its jobserver to its jobs, as "fifo:PATH" or as two of its own descriptors. */
static char *find_jobserver(pid_t make, pid_t job)
{
    static const char option[] = "--jobserver-auth=";
    TB_CLEANUP(tb_strv_done) struct tb_strv vars = {0};
    char *path = NULL;

    tb_process_words(job, "environ", &vars);
    const char *flags = tb_vars_get(&vars, "MAKEFLAGS"), *found = flags ? strstr(flags, option) : NULL;
    const char *value = found ? found + strlen(option) : "", *fifo = tb_after(value, "fifo:");
    const char *writing_end = value + strspn(value, "0123456789");
    if (fifo)
        path = tb_strndup(fifo, strcspn(fifo, " "));
    else if (*writing_end == ',')
        path = tb_format("/proc/%d/fd/%ld", (int)make, strtol(writing_end + 1, NULL, 10));
    return path;
}

void tb_jobserver_return_slots(pid_t make, const struct tb_make_jobs *jobs)
{
    char *path = NULL;
    struct stat info;

    if (jobs->count < 2 || !loses_slots(make)) /* the first job needs no slot */
        return;
    for (size_t i = 0; i < jobs->count && !path; i++)
        path = find_jobserver(make, jobs->items[i].pid);
    int fd =
        path && stat(path, &info) == 0 && S_ISFIFO(info.st_mode) ? open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    for (size_t i = 1; i < jobs->count && fd >= 0; i++)
        tb_write_all(fd, "+", 1);
    if (fd >= 0)
        close(fd);
    free(path);
}
