#include "tbuild/sys.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_GROUPS = 256 };

struct groups {
    gid_t ids[MOST_GROUPS];
    int count;
};

/* The file-system ids change what may be opened, but not who may be signalled, and exec resets them. */
static struct tb_user caller;
static struct groups callers_groups, own_groups;
static bool acting;
static _Thread_local bool raised;

int tb_rights_act_for(struct tb_user user)
{
    if (geteuid() != 0)
        return -EPERM;
    own_groups.count = getgroups(MOST_GROUPS, own_groups.ids);
    if (own_groups.count < 0)
        return -errno;

    const struct passwd *account = getpwuid(user.uid);
    callers_groups.count = MOST_GROUPS;
    if (!account || getgrouplist(account->pw_name, user.gid, callers_groups.ids, &callers_groups.count) < 0)
        callers_groups.count = 0;
    caller = user;
    acting = true;
    tb_rights_restore(&(bool){false});
    return 0;
}

const struct tb_user *tb_rights_caller(void)
{
    return acting ? &caller : NULL;
}

static void take_on(struct tb_user user, const struct groups *groups)
{
    if (!acting)
        return;
    syscall(SYS_setgroups, groups->count, groups->ids); /* the C library would do it for every thread, and wait */
    setfsgid(user.gid);
    setfsuid(user.uid);
}

bool tb_rights_raise(void)
{
    bool were_raised = raised;

    raised = true;
    if (!were_raised)
        take_on((struct tb_user){geteuid(), getegid()}, &own_groups);
    return were_raised;
}

void tb_rights_restore(const bool *were_raised)
{
    raised = *were_raised;
    if (!raised)
        take_on(caller, &callers_groups);
}

int tb_rights_become(struct tb_user user)
{
    const struct passwd *account = getpwuid(user.uid);

    if (account) {
        setenv("HOME", account->pw_dir, true);
        setenv("USER", account->pw_name, true);
        setenv("LOGNAME", account->pw_name, true);
    }
    if ((account ? initgroups(account->pw_name, user.gid) : setgroups(0, NULL)) < 0)
        return -errno;
    return setgid(user.gid) < 0 || setuid(user.uid) < 0 ? -errno : 0;
}

char *tb_user_name(uid_t uid)
{
    const struct passwd *account = getpwuid(uid);

    return account ? tb_strdup(account->pw_name) : tb_format("%u", (unsigned)uid);
}

/* The second range is that of systemd's DynamicUser=. */
bool tb_is_system_user(uid_t uid)
{
    return uid < 1000 || (uid >= 61184 && uid <= 65519);
}
