/* The record of the run in progress. */
#include "store.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    LABEL_MAX = 40,
    WORTH_SYNCING_SECONDS = 10, /* a sync can take longer than a shorter run did */
};

struct tb_record {
    char *folder, *log_path, *report_path;
    json_t *description;
    time_t started;
    int lock_fd, log_fd;
};

static struct tb_label time_label(time_t when, const char *format)
{
    struct tb_label label;
    struct tm utc;

    strftime(label.text, sizeof label.text, format, gmtime_r(&when, &utc));
    return label;
}

/* Such as 20260301-021109-pytorch: safe as a file name and in a shell, whatever the label holds. */
static char *make_id(time_t started, const char *label)
{
    struct tb_buf id = {0};

    tb_buf_printf(&id, "%s%s", time_label(started, "%Y%m%d-%H%M%S").text, *label ? "-" : "");
    for (size_t i = 0; label[i] && i < LABEL_MAX; i++) {
        bool plain = isascii(label[i]) && (isalnum(label[i]) || label[i] == '-' || label[i] == '.');

        tb_buf_add(&id, plain ? &label[i] : "_", 1);
    }
    return tb_buf_take(&id);
}

static int make_folder(const char *state, const char *id, char **ret)
{
    char *runs = tb_format("%s/" RUNS_FOLDER, state);
    int status = tb_make_folders(runs, 0700);

    for (unsigned twin = 1; status == 0; twin++) {
        char *folder = twin == 1 ? tb_format("%s/%s", runs, id) : tb_format("%s/%s-%u", runs, id, twin);

        if (mkdir(folder, 0777) == 0) {
            *ret = folder;
            break;
        }
        status = errno == EEXIST ? 0 : -errno;
        free(folder);
    }
    free(runs);
    return status;
}

/* A POSIX lock, because it names its holder and no child inherits it. The holder must not open the file again: any
 * close would release it. Where the file system has no locks, the run goes on and merely looks interrupted. */
static int write_run_file(struct tb_record *record, const char *path)
{
    record->lock_fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (record->lock_fd < 0)
        return -errno;
    fcntl(record->lock_fd, F_SETLK, &(struct flock){.l_type = F_WRLCK});

    json_t *run =
        json_pack("{si si so}", "format", RECORD_FORMAT, "pid", (int)getpid(), "boot_id", tb_json_text(tb_boot_id()));
    tb_record_describe(record, run);
    char *text = tb_json_dump(run);
    int status = tb_write_all(record->lock_fd, text, strlen(text));
    free(text);
    json_decref(run);
    return status;
}

static int make_files(struct tb_record *record)
{
    char *run_path = tb_format("%s/" RUN_FILE, record->folder);

    record->log_fd = open(record->log_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int status = record->log_fd < 0 ? -errno : write_run_file(record, run_path);
    if (status < 0) {
        unlink(run_path);
        unlink(record->log_path);
        rmdir(record->folder);
    }
    free(run_path);
    return status;
}

static int create_in(const char *state, const char *label, json_t *description, struct tb_record **ret)
{
    struct tb_record *record = tb_alloc(sizeof *record);

    *record =
        (struct tb_record){.description = json_incref(description), .started = time(NULL), .lock_fd = -1, .log_fd = -1};
    tb_store_prune(state);

    char *id = make_id(record->started, label);
    int status = make_folder(state, id, &record->folder);
    free(id);
    if (status == 0) {
        record->log_path = tb_format("%s/" LOG_FILE, record->folder);
        record->report_path = tb_format("%s/" REPORT_FILE, record->folder);
        status = make_files(record);
    }
    if (status == 0)
        *ret = record;
    else
        tb_record_free(record);
    return status;
}

int tb_record_create(const char *name, char *const *command, const char *directory, struct tb_record **ret)
{
    json_t *description = json_pack("{so so so}", "name", tb_json_text(name), "command", tb_json_texts(command),
                                    "directory", tb_json_text(directory));
    const char *label = name ? name : tb_basename(directory ? directory : "");
    char *state = tb_state_folder(), *temporary = NULL;
    int status = create_in(state, label, description, ret);

    if (status < 0 && tb_state_make_temporary(&temporary) == 0 && create_in(temporary, label, description, ret) == 0)
        status = 0;
    free(temporary);
    free(state);
    json_decref(description);
    return status;
}

const char *tb_record_id(const struct tb_record *record)
{
    return tb_basename(record->folder);
}

const char *tb_record_folder(const struct tb_record *record)
{
    return record->folder;
}

const char *tb_record_log_path(const struct tb_record *record)
{
    return record->log_path;
}

int tb_record_log_fd(const struct tb_record *record)
{
    return record->log_fd;
}

const char *tb_record_report_path(const struct tb_record *record)
{
    return record->report_path;
}

void tb_record_describe(const struct tb_record *record, json_t *report)
{
    json_object_set_new(report, "id", tb_json_text(tb_record_id(record)));
    json_object_update(report, record->description);
    json_object_set_new(report, "started", json_string(time_label(record->started, "%Y-%m-%dT%H:%M:%SZ").text));
    json_object_set_new(report, "log", tb_json_text(record->log_path));
}

static void replace_member(const struct tb_record *record, const char *name, const json_t *fields)
{
    json_t *stored =
        json_pack("{si sI}", "format", RECORD_FORMAT, "seconds", (json_int_t)(time(NULL) - record->started));
    char *path = tb_format("%s/%s", record->folder, name);

    json_object_update(stored, (json_t *)fields);
    char *text = tb_json_dump(stored);
    tb_write_unsynced(path, text, strlen(text));
    free(text);
    free(path);
    json_decref(stored);
}

void tb_record_update(struct tb_record *record, const json_t *live)
{
    replace_member(record, LIVE_FILE, live);
}

void tb_record_draft(struct tb_record *record, const json_t *draft)
{
    replace_member(record, DRAFT_FILE, draft);
}

/* The old log stays open, for whoever is still reading it. */
static int copy_log(const struct tb_record *record)
{
    int fd = open(record->log_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    off_t at = 0;
    ssize_t copied = -1;

    while (fd >= 0 && (copied = sendfile(fd, record->log_fd, &at, 1 << 30)) > 0)
        continue;
    int status = copied < 0 ? -errno : 0;
    if (fd >= 0)
        close(fd);
    return status;
}

int tb_record_restore(struct tb_record *record)
{
    if (access(record->log_path, F_OK) == 0)
        return 0;
    char *run_path = tb_format("%s/" RUN_FILE, record->folder);
    int status = tb_make_folders(record->folder, 0700);

    if (status == 0 && access(run_path, F_OK) < 0) {
        close(record->lock_fd);
        status = write_run_file(record, run_path);
    }
    free(run_path);
    if (status == 0)
        status = copy_log(record);
    return status < 0 ? status : 1;
}

int tb_record_finish(struct tb_record *record, const json_t *report)
{
    char *text = tb_json_dump(report), *draft_path = tb_format("%s/" DRAFT_FILE, record->folder);
    int status = time(NULL) - record->started < WORTH_SYNCING_SECONDS
                     ? tb_write_unsynced(record->report_path, text, strlen(text))
                     : tb_write_atomically(record->report_path, text, strlen(text));

    if (status == 0)
        unlink(draft_path);
    free(draft_path);
    free(text);
    return status;
}

void tb_record_free(struct tb_record *record)
{
    if (!record)
        return;
    if (record->log_fd >= 0)
        close(record->log_fd);
    if (record->lock_fd >= 0)
        close(record->lock_fd);
    json_decref(record->description);
    free(record->report_path);
    free(record->log_path);
    free(record->folder);
    free(record);
}
