#include "suite.h"
#include "tbuild/service.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns once another process has taken a place. */
static pid_t join_as_another(void)
{
    pid_t child = fork();

    if (child == 0) {
        struct tb_queue_place place;

        if (tb_queue_join(".", &place) == 0)
            raise(SIGSTOP);
        _exit(EXIT_FAILURE);
    }
    ck_assert_int_eq(waitpid(child, NULL, WUNTRACED), child);
    return child;
}

static void end(pid_t child)
{
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

START_TEST(those_who_came_first_go_first)
{
    struct tb_queue_place place;
    pid_t first = join_as_another(), second = join_as_another();

    ck_assert_int_eq(tb_queue_join(".", &place), 0);
    pid_t later = join_as_another();
    ck_assert_uint_eq(tb_queue_ahead(&place, &(pid_t){0}), 2);
    end(second);
    ck_assert_uint_eq(tb_queue_ahead(&place, &(pid_t){0}), 1);
    end(first);
    pid_t last = join_as_another(); /* it must not take the place that was freed */
    ck_assert_uint_eq(tb_queue_ahead(&place, &(pid_t){0}), 0);
    end(later);
    end(last);
    tb_queue_leave(&place);
}
END_TEST

START_TEST(a_build_within_a_build_does_not_wait_for_it)
{
    struct tb_queue_place outer, inner;
    int status;

    ck_assert_int_eq(tb_queue_join(".", &outer), 0);
    pid_t child = fork();
    if (child == 0)
        _exit(tb_queue_join(".", &inner) == 0 && inner.ticket > outer.ticket && tb_queue_ahead(&inner, &(pid_t){0}) == 0
                  ? 0
                  : 1);
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    tb_queue_leave(&outer);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, those_who_came_first_go_first);
    tcase_add_test(tests, a_build_within_a_build_does_not_wait_for_it);
}
