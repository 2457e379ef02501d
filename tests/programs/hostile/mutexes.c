// Takes every kind of mutex and read-write lock against other threads, and checks each answer and errno. A waiter is
// cancelled, and a signal handler jumps out of a wait.
#define _GNU_SOURCE
#include "hostile.h"
#include <setjmp.h>
#include <stdatomic.h>
#include <threads.h>

static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER, held = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t checking = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_mutex_t robust, inheriting;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static mtx_t standard;

static void alone_in(volatile int *section) {
    CHECK(++*section == 1);
    SPIN(2000);
    --*section;
}

static void take_each(void) {
    static int sections[7];
    pthread_mutex_t *mutexes[] = {&plain, &recursive, &checking, &robust, &inheriting};
    errno = EDOM;
    for (int i = 0; i < 5; i++) {
        CHECK(pthread_mutex_lock(mutexes[i]) == 0);
        if (mutexes[i] == &recursive)
            CHECK(pthread_mutex_lock(&recursive) == 0 && pthread_mutex_unlock(&recursive) == 0);
        if (mutexes[i] == &checking) CHECK(pthread_mutex_lock(&checking) == EDEADLK);
        alone_in(&sections[i]);
        CHECK(pthread_mutex_unlock(mutexes[i]) == 0);
    }
    CHECK(mtx_lock(&standard) == thrd_success);
    alone_in(&sections[5]);
    CHECK(mtx_unlock(&standard) == thrd_success);
    CHECK(pthread_rwlock_wrlock(&table) == 0 && pthread_rwlock_rdlock(&table) == EDEADLK);
    alone_in(&sections[6]);
    CHECK(pthread_rwlock_unlock(&table) == 0 && pthread_rwlock_rdlock(&table) == 0 && sections[6] == 0);
    CHECK(pthread_rwlock_unlock(&table) == 0 && errno == EDOM);
}

static atomic_int stage;

static void await_stage(int wanted) {
    while (stage != wanted) usleep(100);
}

static void *die_holding(void *unused) {
    CHECK(pthread_mutex_lock(&robust) == 0);
    stage = 1;
    rest(2);
    return unused;
}

static void note_cleanup(void *unused) { stage = 3; }

static void *wait_until_cancelled(void *unused) {
    pthread_cleanup_push(note_cleanup, NULL);
#pragma omp task if (0)
    {
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
        stage = 2;
        pthread_mutex_lock(&held);
    }
    pthread_cleanup_pop(0);
    return unused;
}

// Taking a mutex is no cancellation point.
static void *wait_though_cancelled(void *unused) {
#pragma omp parallel num_threads(1)
    {
        pthread_cancel(pthread_self());
        stage = 4;
        CHECK(pthread_mutex_lock(&held) == 0);
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    }
    return &held;
}

static sigjmp_buf escape;

static void jump_out(int signal) { siglongjmp(escape, 1); }

static void *interrupt(void *thread) {
    await_stage(5);
    rest(2);
    pthread_kill(*(pthread_t *)thread, SIGUSR1);
    return NULL;
}

static void *result_of(pthread_t thread) {
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

int main(void) {
    pthread_mutexattr_t attributes;
    pthread_t other, self = pthread_self();
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    CHECK(pthread_mutex_init(&robust, &attributes) == 0 && mtx_init(&standard, mtx_plain) == thrd_success);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    CHECK(pthread_mutex_init(&inheriting, &attributes) == 0);
    stress_all_threads(take_each);

    CHECK(pthread_mutex_lock(&held) == 0 && pthread_create(&other, NULL, wait_until_cancelled, NULL) == 0);
    await_stage(2);
    rest(2);
    CHECK(pthread_cancel(other) == 0 && result_of(other) == PTHREAD_CANCELED && stage == 3);
    CHECK(pthread_create(&other, NULL, wait_though_cancelled, NULL) == 0);
    await_stage(4);
    rest(2);
    CHECK(pthread_mutex_unlock(&held) == 0 && result_of(other) == &held);

    signal(SIGUSR1, jump_out);
#pragma omp parallel num_threads(1)
    {
        CHECK(pthread_create(&other, NULL, die_holding, NULL) == 0);
        await_stage(1);
        CHECK(pthread_mutex_lock(&robust) == EOWNERDEAD && pthread_mutex_unlock(&robust) == 0);
        CHECK(pthread_mutex_lock(&robust) == ENOTRECOVERABLE && !result_of(other));

        CHECK(pthread_create(&other, NULL, interrupt, &self) == 0);
        if (!sigsetjmp(escape, 1)) {
            stage = 5;
            pthread_mutex_lock(&held);
            CHECK(!"the mutex has been given back");
        }
        result_of(other);
    }
    stress_all_threads(compute);
}
