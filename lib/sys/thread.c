/* uv_thread_create() can set a stack's size only from libuv 1.26, and leaves the signal mask as it is. */
#include "tbuild/sys.h"

#include <signal.h>

enum { STACK_SIZE = 256 << 10 };

int tb_thread_start(void *(*work)(void *), void *data, pthread_t *ret)
{
    pthread_attr_t attributes;
    sigset_t all, before;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(ret, &attributes, work, data);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return -error;
}
