/* make takes a half-written object for a finished one, and cannot remove it once it has been killed itself.
 *
 * The file exists, locked, while a run has jobs. It is an array of slots that end in NULs: a header with the time at
 * which the first job began and the boot's id, then the output of each running job. Its date is the run's last sign of
 * life. A power cut loses the latest
 * writes, to this file and to finished objects alike, so after a reboot the tree is also searched for objects cut
 * short. */
#include "store.h"
#include "tbuild/record.h"
#include "trees.h"

#include <elf.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

static const char header_start[] = "tbuild-unfinished 1 ";

enum {
    SLOT_SIZE = 1024,
    SLOTS = 1024,
    LAST_SIGN_SECONDS = 60, /* by so much, the last sign of life that reached the disk may precede the end */
};

struct tb_unfinished {
    char *path;
    int fd; /* only the disk's thread uses these two */
    bool tried_to_create;
    atomic_bool touching;
    bool taken[SLOTS];
};

/* nftw passes no data to its callback. */
static struct {
    time_t since, booted;
    struct tb_strv *removed;
} recovery;

/* Assemblers and linkers put the table of sections last. */
static bool is_whole_elf(const Elf64_Ehdr *start, uint64_t size)
{
    Elf32_Ehdr narrow;

    memcpy(&narrow, start, sizeof narrow);
    if (start->e_ident[EI_CLASS] == ELFCLASS32)
        return narrow.e_shoff + (uint64_t)narrow.e_shnum * narrow.e_shentsize <= size;
    return start->e_shoff + (uint64_t)start->e_shnum * start->e_shentsize <= size;
}

static bool is_cut_short(const char *path, uint64_t size)
{
    static const char blank[SELFMAG];
    char bytes[sizeof(Elf64_Ehdr) + 1] = "";
    Elf64_Ehdr start;

    if (tb_read_into(path, bytes, sizeof bytes) < 0)
        return false;
    memcpy(&start, bytes, sizeof start);
    if (memcmp(bytes, ELFMAG, SELFMAG) == 0)
        return size < sizeof(Elf32_Ehdr) || !is_whole_elf(&start, size);
    return memcmp(bytes, blank, SELFMAG) == 0; /* they write the header last of all */
}

static void remove_if_cut_short(const char *path, const struct stat *info)
{
    if (S_ISREG(info->st_mode) && info->st_mtime >= recovery.since && is_cut_short(path, info->st_size) &&
        unlink(path) == 0)
        tb_strv_add(recovery.removed, path);
}

/* A running job's output proves nothing by its looks: gold writes its headers first, and the code afterwards. Only one
 * that a later build has written gets the benefit of the doubt. */
static void remove_running_output(const char *path, time_t last_sign)
{
    struct stat info;

    if (lstat(path, &info) < 0 || !S_ISREG(info.st_mode) || info.st_mtime < recovery.since)
        return;
    if ((info.st_mtime <= last_sign + LAST_SIGN_SECONDS || is_cut_short(path, info.st_size)) && unlink(path) == 0)
        tb_strv_add(recovery.removed, path);
}

static int visit(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    if (type == FTW_D && tb_equal(path + walk->base, ".git"))
        return FTW_SKIP_SUBTREE;
    /* What was written since the boot may belong to a build that is running now. */
    if (info->st_mtime >= recovery.booted && info->st_mtime <= time(NULL))
        return FTW_CONTINUE;
    if (type == FTW_F && (tb_ends_with(path, ".o") || tb_ends_with(path, ".so")))
        remove_if_cut_short(path, info);
    return FTW_CONTINUE;
}

static bool read_slot(int fd, int slot, char text[SLOT_SIZE])
{
    memset(text, 0, SLOT_SIZE);
    return pread(fd, text, SLOT_SIZE - 1, (off_t)slot * SLOT_SIZE) > 0;
}

static void recover(int fd, const char *tree, struct tb_strv *removed)
{
    char text[SLOT_SIZE];
    struct stat info;

    if (!read_slot(fd, 0, text) || !tb_after(text, header_start) || fstat(fd, &info) < 0)
        return;
    recovery.since = strtoll(text + strlen(header_start), NULL, 10);
    recovery.booted = time(NULL) - tb_uptime_ms() / 1000;
    recovery.removed = removed;
    bool rebooted = !tb_ends_with(text, tb_boot_id());

    TB_WITH_BUILD_RIGHTS;
    for (int slot = 1; slot < SLOTS && read_slot(fd, slot, text); slot++)
        if (*text == '/')
            remove_running_output(text, info.st_mtime);
    if (rebooted)
        nftw(tree, visit, 32, FTW_PHYS | FTW_MOUNT | FTW_ACTIONRETVAL);
}

struct tb_unfinished *tb_unfinished_open(const char *state_folder, const char *tree, struct tb_strv *removed)
{
    struct tb_unfinished *unfinished = tb_alloc(sizeof *unfinished);

    unfinished->path = tb_tree_file_path(state_folder, tree, "unfinished");
    unfinished->fd = -1;
    int fd = open(unfinished->path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0) {
        recover(fd, tree, removed);
        unlink(unfinished->path);
    }
    if (fd >= 0)
        close(fd);
    return unfinished;
}

static bool write_slot(const struct tb_unfinished *unfinished, int slot, const char *text)
{
    return strlen(text) < SLOT_SIZE && pwrite(unfinished->fd, text, strlen(text) + 1, (off_t)slot * SLOT_SIZE) > 0;
}

/* A second build in the same folder finds the file locked, and goes without. */
static void create(struct tb_unfinished *unfinished, long long since)
{
    TB_AUTO_FREE char *header = tb_format("%s%lld %s", header_start, since, tb_boot_id());

    unfinished->tried_to_create = true;
    unfinished->fd = tb_tree_file_open(unfinished->path, O_WRONLY);
    if (unfinished->fd >= 0 && flock(unfinished->fd, LOCK_EX | LOCK_NB) < 0) {
        close(unfinished->fd);
        unfinished->fd = -1;
    }
    if (write_slot(unfinished, 0, header))
        fsync(unfinished->fd);
}

struct change {
    struct tb_unfinished *unfinished;
    time_t when;
    int slot;
    char output[];
};

static void write_change(void *data)
{
    struct change *change = data;

    if (!change->unfinished->tried_to_create)
        create(change->unfinished, change->when - 1); /* files are dated by a slower clock */
    write_slot(change->unfinished, change->slot, change->output);
    free(change);
}

static void set_slot(struct tb_unfinished *unfinished, int slot, const char *output)
{
    struct change *change = tb_alloc(sizeof *change + strlen(output) + 1);

    *change = (struct change){unfinished, time(NULL), slot};
    memcpy(change->output, output, strlen(output) + 1);
    unfinished->taken[slot] = *output;
    tb_disk_post(write_change, change);
}

int tb_unfinished_add(struct tb_unfinished *unfinished, const char *output)
{
    int slot = 1;

    while (slot < SLOTS && unfinished->taken[slot])
        slot++;
    if (slot == SLOTS)
        return 0;
    set_slot(unfinished, slot, output);
    return slot;
}

void tb_unfinished_drop(struct tb_unfinished *unfinished, int ticket)
{
    if (ticket != 0)
        set_slot(unfinished, ticket, "");
}

static void touch(void *data)
{
    struct tb_unfinished *unfinished = data;

    futimens(unfinished->fd, NULL);
    unfinished->touching = false;
}

void tb_unfinished_touch(struct tb_unfinished *unfinished)
{
    if (!atomic_exchange(&unfinished->touching, true))
        tb_disk_post(touch, unfinished);
}

void tb_unfinished_free(struct tb_unfinished *unfinished)
{
    if (!unfinished)
        return;
    tb_disk_await();
    if (unfinished->fd >= 0) {
        unlink(unfinished->path);
        close(unfinished->fd);
    }
    free(unfinished->path);
    free(unfinished);
}
