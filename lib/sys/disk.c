/* A saturated SD card can hold a write for many seconds, which is just when the governor is needed. */
#include "tbuild/sys.h"

struct task {
    struct task *next;
    void (*work)(void *);
    void *data;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct task *first, **end = &first; /* a task stays in the list until it is done */
static bool started;

static void *work_for_ever(void *unused)
{
    pthread_mutex_lock(&lock);
    for (;;) {
        while (!first)
            pthread_cond_wait(&changed, &lock);
        struct task *task = first;
        pthread_mutex_unlock(&lock);
        task->work(task->data);
        pthread_mutex_lock(&lock);
        if (!(first = task->next))
            end = &first;
        free(task);
        pthread_cond_broadcast(&changed);
    }
    return unused;
}

void tb_disk_start(void)
{
    pthread_t thread;

    started = started || tb_thread_start(work_for_ever, NULL, &thread) == 0;
}

void tb_disk_post(void (*work)(void *), void *data)
{
    if (!started) {
        work(data);
        return;
    }
    struct task *task = tb_alloc(sizeof *task);

    *task = (struct task){.work = work, .data = data};
    pthread_mutex_lock(&lock);
    *end = task;
    end = &task->next;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

void tb_disk_await(void)
{
    pthread_mutex_lock(&lock);
    while (first)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}
