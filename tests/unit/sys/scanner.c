#include "suite.h"
#include "tbuild/sys.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Starts a child and a grandchild with an awkward name, which both last until `lifeline` closes. */
static pid_t start_family(int *ret_lifeline)
{
    int lifeline[2], ready[2];
    char byte;

    ck_assert(pipe(lifeline) == 0 && pipe(ready) == 0);
    pid_t child = fork();
    if (child == 0) {
        close(lifeline[1]);
        if (fork() == 0)
            prctl(PR_SET_NAME, "a) R (b");
        close(ready[1]);
        _exit(read(lifeline[0], &byte, 1) != 0);
    }
    close(ready[1]);
    ck_assert_int_eq(read(ready[0], &byte, 1), 0);
    *ret_lifeline = lifeline[1];
    return child;
}

START_TEST(finds_descendants_and_nothing_else)
{
    int lifeline;
    struct tb_scanner *scanner = tb_scanner_new(getpid());

    ck_assert_uint_eq(tb_scan(scanner)->count, 0);
    pid_t child = start_family(&lifeline);
    const struct tb_tree *tree = tb_scan(scanner);
    ck_assert_uint_eq(tree->count, 2);
    ck_assert_int_eq(tb_tree_find(tree, child), 0);
    ck_assert_int_eq(tree->items[1].parent_index, 0);
    ck_assert_str_eq(tree->items[1].name, "a) R (b");
    ck_assert_uint_gt(tree->items[1].rss_kib, 0);

    close(lifeline);
    waitpid(child, NULL, 0);
    ck_assert_uint_eq(tb_scan(scanner)->count, 0);
    tb_scanner_free(scanner);
}
END_TEST

START_TEST(a_reused_pid_is_not_signalled)
{
    struct tb_process self;

    ck_assert_int_eq(tb_process_read(getpid(), &self), 0);
    ck_assert_int_eq(tb_process_signal(&self, 0), 0);
    self.start_ticks--;
    ck_assert_int_eq(tb_process_signal(&self, SIGKILL), -ESRCH);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, finds_descendants_and_nothing_else);
    tcase_add_test(tests, a_reused_pid_is_not_signalled);
}
