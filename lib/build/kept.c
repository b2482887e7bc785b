/* The installers' temporary directories. Each has a manifest that proves it to be tbuild's, and a link in the state
 * directory by which it is found again. */
#include "kept.h"

#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MANIFEST TB_TEMPORARY_MARK "/manifest"
#define ALL_MARKS TB_TEMPORARY_MARK "/*marks/*"

enum { MOST_KEPT = 3, MOST_DAYS = 7, MOST_KIB = 8 << 20 /* a torch with CUDA, in isolation, takes most of it */ };

static uid_t user(void)
{
    return tb_credentials_caller() ? tb_credentials_caller()->uid : geteuid();
}

static uint64_t number(const struct kept *kept, const char *name)
{
    return strtoull(tb_env_get(&kept->fields, name) ?: "", NULL, 10);
}

static void set_number(struct kept *kept, const char *name, uint64_t value)
{
    TB_AUTO_FREE char *text = tb_format("%" PRIu64, value);

    tb_env_set(&kept->fields, name, text);
}

static int save(const struct kept *kept)
{
    TB_AUTO_FREE char *path = tb_format("%s/" MANIFEST, kept->path);

    return tb_kept_write(path, &kept->fields);
}

static void close_kept(struct kept *kept)
{
    if (kept->path)
        close(kept->lock);
    free(kept->path);
    tb_strv_done(&kept->fields);
    *kept = (struct kept){0};
}

/* Fails where another run uses it, or it is not this user's from this release or an earlier one. */
static bool open_kept(struct kept *ret, const char *path)
{
    TB_WITH_BUILD_CREDENTIALS;
    TB_AUTO_FREE char *manifest = tb_format("%s/" MANIFEST, path);
    struct stat info;

    *ret = (struct kept){tb_strdup(path), open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    if (fstat(ret->lock, &info) < 0 || (info.st_uid != user() && info.st_uid != geteuid()) ||
        flock(ret->lock, LOCK_EX | LOCK_NB) < 0 || !tb_kept_read(manifest, &ret->fields) ||
        !tb_equal(tb_env_get(&ret->fields, "path"), path) || number(ret, "user") != user())
        close_kept(ret);
    return ret->path;
}

static void set_listed(const char *path, bool is_listed)
{
    TB_AUTO_FREE char *state = tb_state_folder(), *directory = tb_format("%s/kept", state),
                      *link = tb_format("%s/%s", directory, tb_basename(path));

    unlink(link);
    if (is_listed && tb_make_directories(directory, 0700) == 0 && symlink(path, link) < 0)
        tb_say("cannot make %s, so %s may have to be removed by hand", link, path);
}

/* What is in a directory */

struct survey {
    uint64_t kib, fingerprint;
    unsigned objects, missing;
    bool is_incremental;
};

/* Whether the object that a build statement makes is absent. In ninja's paths, "$" escapes the next character. */
static bool lacks_object(const char *ninja_file, const char *outputs)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf path = {0};

    if (*outputs != '/')
        tb_buf_add(&path, ninja_file, tb_basename(ninja_file) - ninja_file);
    for (const char *at = outputs; !strchr(": \n", *at); at++) {
        at += *at == '$' && at[1];
        tb_buf_add(&path, at, 1);
    }
    return tb_ends_with(tb_buf_text(&path), ".o") && access(tb_buf_text(&path), F_OK) < 0;
}

/* torch writes the file anew for each extension, so it need not list the objects that are there. 0 for CMake's file,
 * which lists targets that will not be built. */
static unsigned count_missing_objects(const char *path)
{
    TB_CLEANUP(tb_buf_done) struct tb_buf text = {0};
    unsigned count = 0;

    if (tb_read_file(path, 64 << 20, &text) < 0 || tb_after(tb_buf_text(&text), "# CMAKE generated"))
        return 0;
    for (const char *at = tb_buf_text(&text); (at = strstr(at, "\nbuild ")); at++)
        count += lacks_object(path, at + strlen("\nbuild "));
    return count;
}

/* Under sudo it also gives the user each file, but for one that has a name elsewhere too. */
static void survey(const char *directory, const struct tb_user *owner, struct survey *sum)
{
    FTS *walk = directory ? fts_open((char *[]){(char *)directory, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL) : NULL;

    for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
        const struct stat *info = entry->fts_statp;

        if (entry->fts_info != FTS_F && entry->fts_info != FTS_SL && entry->fts_info != FTS_DP)
            continue;
        if (owner && (entry->fts_info == FTS_DP || info->st_nlink == 1) &&
            lchown(entry->fts_path, owner->uid, owner->gid) < 0)
            owner = NULL;
        sum->kib += info->st_blocks / 2;
        if (entry->fts_info == FTS_DP)
            continue;
        TB_AUTO_FREE char *stamp = tb_format("%s %jd %jd.%ld", entry->fts_path, (intmax_t)info->st_size,
                                             (intmax_t)info->st_mtim.tv_sec, info->st_mtim.tv_nsec);
        sum->fingerprint += tb_hash(stamp);
        sum->objects += tb_ends_with(entry->fts_name, ".o") && !strstr(entry->fts_path, "/CompilerId");
        sum->is_incremental |= tb_is_one_of(entry->fts_name, "build.ninja Makefile.cmake");
        if (tb_equal(entry->fts_name, "build.ninja"))
            sum->missing += count_missing_objects(entry->fts_path);
    }
    if (walk)
        fts_close(walk);
}

/* scikit-build-core compiles in a directory of its own, where it names the source. This adds that to the mark. */
static void mark_build_directories(const struct kept *kept)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv signs = {0}, marks = {0};

    tb_glob(kept->path, "*/" TB_SCIKIT_BUILD_SIGN, &signs);
    tb_glob(kept->path, TB_MARKS "/*", &marks);
    for (size_t i = 0; i < signs.count * marks.count; i++) {
        const char *sign = signs.items[i / marks.count], *path = marks.items[i % marks.count];
        json_auto_t *info = json_load_file(sign, 0, NULL);
        TB_CLEANUP(tb_strv_done) struct tb_strv mark = {0};
        const char *source = tb_kept_read(path, &mark) ? tb_env_get(&mark, "source") : NULL;
        TB_AUTO_FREE char *build = tb_strndup(sign, tb_basename(sign) - 1 - sign);

        if (source && !tb_after(build, source) && !tb_env_get(&mark, "build") &&
            tb_after(tb_json_get_text(info, "source_dir") ?: "", source)) {
            tb_env_set(&mark, "build", build);
            tb_kept_write(path, &mark);
        }
    }
}

/* Of several sources, the one with most objects. A tree of the user's has a mark too, and does not count. */
static uint64_t find_work(const struct kept *kept, const char *marks, struct kept_work *ret)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv files = {0};
    uint64_t fingerprint = 0;

    tb_glob(kept->path, marks, &files);
    for (size_t i = 0; i < files.count; i++) {
        TB_CLEANUP(tb_strv_done) struct tb_strv mark = {0};
        const char *source = tb_kept_read(files.items[i], &mark) ? tb_env_get(&mark, "source") : NULL;
        struct survey found = {0};

        if (!source || !(tb_after(source, kept->path) || tb_is_in_uv_cache(source)) || access(source, F_OK) < 0)
            continue;
        survey(source, NULL, &found);
        fingerprint += tb_after(source, kept->path) ? found.fingerprint : 0;
        survey(tb_env_get(&mark, "build"), NULL, &found);
        if (ret && (!ret->source || found.objects > ret->objects)) {
            free(ret->source);
            *ret = (struct kept_work){tb_strdup(source), found.objects, found.missing, found.is_incremental,
                                      tb_env_get(&mark, "environment") && found.objects > 0};
        }
    }
    return fingerprint;
}

/* A directory has a fingerprint from the end of one run to the start of the next. */
bool kept_is_edited(const struct kept *kept)
{
    return number(kept, "edited") || (tb_env_get(&kept->fields, "fingerprint") &&
                                      number(kept, "fingerprint") != find_work(kept, ALL_MARKS, NULL));
}

/* Removal */

static bool is_users(const struct kept *kept)
{
    struct stat info;

    return fstat(kept->lock, &info) < 0 || info.st_uid == user();
}

/* Under sudo, root removes nothing in a directory that the user can change meanwhile. */
#define WITH_OWNERS_RIGHTS(kept)       \
    TB_CLEANUP(tb_credentials_restore) \
    __attribute__((unused)) bool were_raised = !is_users(kept) && tb_credentials_raise()

/* A server that the build has started, such as sccache's, still needs its TMPDIR. */
static bool is_in_use(const char *path)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv processes = {0};
    bool is_used = false;

    tb_glob("/proc", "[0-9]*", &processes);
    for (size_t i = 0; i < processes.count && !is_used; i++) {
        TB_CLEANUP(tb_strv_done) struct tb_strv vars = {0};

        tb_process_strings(strtol(tb_basename(processes.items[i]), NULL, 10), "environ", &vars);
        is_used = tb_equal(tb_env_get(&vars, "TMPDIR"), path);
    }
    return is_used;
}

static void remove_unmarked(const struct kept *kept)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv entries = {0};
    bool is_used = is_in_use(kept->path);

    tb_glob(kept->path, "*", &entries);
    tb_glob(kept->path, ".[!.]*", &entries);
    for (size_t i = 0; i < entries.count; i++) {
        const char *entry = entries.items[i];

        if (!is_used && !tb_equal(tb_basename(entry), TB_TEMPORARY_MARK) &&
            !tb_marks_name(kept->path, ALL_MARKS, entry))
            tb_remove_tree(entry);
    }
}

static void remove_marks(const struct kept *kept)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv marks = {0};

    tb_glob(kept->path, ALL_MARKS, &marks);
    for (size_t i = 0; i < marks.count; i++)
        unlink(marks.items[i]);
}

static bool remove_kept(struct kept *kept)
{
    WITH_OWNERS_RIGHTS(kept);

    if (!is_in_use(kept->path)) {
        remove_marks(kept);
        remove_unmarked(kept); /* the manifest goes last, so that an interrupted removal is taken up again */
        tb_remove_tree(kept->path);
        return true;
    }
    remove_marks(kept);
    tb_env_set(&kept->fields, "fingerprint", NULL);
    save(kept);
    return false;
}

/* `reason` may be NULL where nothing of value goes. An edited source becomes the user's own. */
static void give_up(struct kept *kept, const char *reason, struct tb_strv *notes)
{
    bool is_edited = kept_is_edited(kept);

    if (is_edited)
        tb_strv_take(notes, tb_format("the source in %s has been edited, so it is left for you to remove", kept->path));
    else if (reason)
        tb_strv_take(notes, tb_format("removed the source in %s: %s", kept->path, reason));
    if (is_edited || remove_kept(kept))
        set_listed(kept->path, false);
    close_kept(kept);
}

/* Ends a run's use of it. Returns whether the next needs it: uv keeps a source itself, but not an environment. */
static bool seal(struct kept *kept)
{
    WITH_OWNERS_RIGHTS(kept);
    struct kept_work work = {0};
    struct survey all = {0};

    mark_build_directories(kept);
    remove_unmarked(kept);
    uint64_t fingerprint = find_work(kept, ALL_MARKS, &work);
    if (!work.source || (!tb_after(work.source, kept->path) && !work.needs_environment)) {
        free(work.source);
        return false;
    }
    set_number(kept, "fingerprint", fingerprint);
    set_number(kept, "objects", work.objects);
    survey(kept->path, NULL, &all);
    set_number(kept, "kib", all.kib);
    save(kept);
    if (tb_credentials_caller())
        survey(kept->path, tb_credentials_caller(), &all);
    free(work.source);
    return true;
}

/* The bounds */

static int by_age(const void *a, const void *b)
{
    return (number(a, "date") < number(b, "date")) - (number(a, "date") > number(b, "date"));
}

/* Opens those that no run is using, the latest first. */
static size_t open_all(struct kept **ret)
{
    TB_AUTO_FREE char *state = tb_state_folder();
    TB_CLEANUP(tb_strv_done) struct tb_strv links = {0};
    size_t count = 0;

    tb_glob(state, "kept/tb-*", &links);
    *ret = tb_alloc((links.count + 1) * sizeof **ret);
    for (size_t i = 0; i < links.count; i++) {
        char path[PATH_MAX] = "";

        if (readlink(links.items[i], path, sizeof path - 1) > 0 && access(path, F_OK) == 0)
            count += open_kept(*ret + count, path);
        else
            unlink(links.items[i]);
    }
    qsort(*ret, count, sizeof **ret, by_age);
    return count;
}

/* Why it may not stay, beside `count` later ones of this size; or NULL. */
static const char *find_excess(const struct kept *kept, size_t count, uint64_t kib)
{
    struct statvfs disk;

    kib += number(kept, "kib");
    if (tb_saturating_sub(time(NULL), number(kept, "date")) > MOST_DAYS * 24 * 3600)
        return "it was kept for 7 days";
    if (count >= MOST_KEPT)
        return "only 3 are kept";
    if (kib > MOST_KIB)
        return "no more than 8 GiB are kept";
    if (fstatvfs(kept->lock, &disk) == 0 && disk.f_blocks > 0 && (uint64_t)disk.f_bavail * disk.f_frsize / 1024 < kib)
        return "it would take more of the disk than is left free";
    return NULL;
}

/* `current` is that of the run that has just ended, or NULL. */
static char *sweep(const char *key, const struct kept *current, bool succeeded, struct tb_strv *notes)
{
    struct kept *all;
    size_t total = open_all(&all), count = current && !succeeded;
    uint64_t kib = count ? number(current, "kib") : 0;
    char *latest = NULL;

    for (struct kept *kept = all; kept < all + total; kept++) {
        bool has_source = tb_env_get(&kept->fields, "fingerprint") || seal(kept);
        bool is_same = tb_equal(tb_env_get(&kept->fields, "key"), key);
        const char *reason = find_excess(kept, count, kib);

        if (is_same && succeeded)
            reason = "the install has now succeeded";
        else if (is_same && current && number(current, "objects") >= number(kept, "objects"))
            reason = "this run got as far";
        if (reason || !has_source) {
            give_up(kept, has_source ? reason : NULL, notes);
            continue;
        }
        count++;
        kib += number(kept, "kib");
        if (is_same && !latest && number(kept, "objects") > 0)
            latest = tb_strdup(kept->path);
        close_kept(kept);
    }
    free(all);
    return latest;
}

char *kept_sweep(const char *key, struct tb_strv *notes)
{
    return sweep(key, NULL, false, notes);
}

/* A run's own */

static bool take(struct kept *kept, const char *key)
{
    tb_env_set(&kept->fields, "key", key);
    tb_env_set(&kept->fields, "fingerprint", NULL);
    set_number(kept, "date", time(NULL));
    return save(kept) == 0;
}

static bool make_directory(struct kept *kept, const char *key)
{
    TB_WITH_BUILD_CREDENTIALS;

    if (!mkdtemp(kept->path))
        return false;
    kept->lock = open(kept->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    tb_env_set(&kept->fields, "path", kept->path);
    set_number(kept, "user", user());
    flock(kept->lock, LOCK_EX | LOCK_NB); /* where there are no locks, no other run can open it either */
    if (mkdirat(kept->lock, TB_TEMPORARY_MARK, 0700) == 0 && take(kept, key))
        return true;
    tb_remove_tree(kept->path);
    return false;
}

bool kept_create(struct kept *ret, const char *parent, const char *key)
{
    *ret = (struct kept){tb_format("%s/tb-XXXXXX", parent), -1};
    if (make_directory(ret, key))
        set_listed(ret->path, true);
    else
        close_kept(ret);
    return ret->path;
}

static bool take_back(struct kept *kept, const char *key)
{
    TB_WITH_BUILD_CREDENTIALS;

    set_number(kept, "edited", kept_is_edited(kept));
    return fchown(kept->lock, geteuid(), -1) == 0 && take(kept, key);
}

bool kept_resume(struct kept *ret, const char *path, const char *key)
{
    if (open_kept(ret, path) && take_back(ret, key))
        set_listed(path, true);
    else
        close_kept(ret);
    return ret->path;
}

/* The gate's changes to a command are hidden from ninja, which would take these files for up to date. An
 * object outside a build directory may have come with the source, so it goes only where it could make a wrong program.
 */
static void remove_compiled(const struct kept *kept, bool anywhere)
{
    FTS *walk = fts_open((char *[]){kept->path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

    for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
        const char *path = entry->fts_path + strlen(kept->path);

        if (entry->fts_info == FTS_F && (anywhere || strstr(path, "/build/")) && !strstr(path, "-packages/") &&
            tb_ends_with(path, ".o"))
            unlink(entry->fts_path);
    }
    if (walk)
        fts_close(walk);
}

/* CMake reads variables such as CFLAGS only while it has no cache. A cache below another belongs to a step of that
 * build, which may never be configured again. */
static void remove_cmake_caches(const struct kept *kept)
{
    FTS *walk = fts_open((char *[]){kept->path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        TB_AUTO_FREE char *cache = entry->fts_info == FTS_D ? tb_format("%s/CMakeCache.txt", entry->fts_path) : NULL;

        if (cache && unlink(cache) == 0)
            fts_set(walk, entry, FTS_SKIP);
    }
    if (walk)
        fts_close(walk);
}

void kept_begin_attempt(struct kept *kept, struct kept_settings settings)
{
    TB_WITH_BUILD_CREDENTIALS;
    TB_CLEANUP(tb_strv_done) struct tb_strv marks = {0};
    TB_AUTO_FREE char *installers = tb_format("%s/" TB_INSTALLERS, kept->path);

    mark_build_directories(kept);
    if (number(kept, "variables") != settings.variables)
        remove_cmake_caches(kept);
    if (number(kept, "target") != settings.target || number(kept, "standard") != settings.standard) {
        remove_compiled(kept, number(kept, "standard") != settings.standard);
        set_number(kept, "ms", 0);
    }
    set_number(kept, "target", settings.target);
    set_number(kept, "standard", settings.standard);
    set_number(kept, "variables", settings.variables);
    save(kept);
    tb_remove_tree(installers);
    mkdirat(kept->lock, TB_INSTALLERS, 0700);
    mkdirat(kept->lock, TB_MARKS, 0700);
    mkdirat(kept->lock, TB_EARLIER_MARKS, 0700);
    tb_glob(kept->path, TB_MARKS "/*", &marks);
    for (size_t i = 0; i < marks.count; i++) {
        TB_AUTO_FREE char *earlier = tb_format(TB_EARLIER_MARKS "/%s", tb_basename(marks.items[i]));

        renameat(AT_FDCWD, marks.items[i], kept->lock, earlier);
    }
}

static bool settle(struct kept *kept, bool succeeded, struct kept_work *ret)
{
    TB_WITH_BUILD_CREDENTIALS;

    mark_build_directories(kept);
    if (!succeeded)
        find_work(kept, TB_MARKS "/*", ret);
    if (!succeeded && !ret->source)
        find_work(kept, TB_EARLIER_MARKS "/*", ret);
    return (!succeeded || kept_is_edited(kept)) && seal(kept);
}

bool kept_finish(struct kept *kept, bool succeeded, uint64_t ms, struct kept_work *ret, struct tb_strv *notes)
{
    set_number(kept, "ms", number(kept, "ms") + ms);
    set_number(kept, "date", time(NULL));
    bool has_source = settle(kept, succeeded, ret);

    ret->ms = number(kept, "ms");
    if (has_source || succeeded)
        free(sweep(tb_env_get(&kept->fields, "key"), kept, succeeded, notes));
    const char *excess = has_source ? find_excess(kept, 0, 0) : NULL;
    bool stays = has_source && !succeeded && !excess;
    if (stays)
        close_kept(kept);
    else
        give_up(kept, excess, notes);
    return stays;
}
