// All 4 units are spent reading under a write lock, so 2 could be saved.
#include "planted.h"
#include <pthread.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;

static FRAME void look_up(void) {
#ifdef FIXED
    pthread_rwlock_rdlock(&lock);
#else
    pthread_rwlock_wrlock(&lock); // @cause
#endif
    WORK(0.25);
    pthread_rwlock_unlock(&lock);
}

int main(void) {
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < 16; i++) look_up();
#pragma omp parallel
    WORK(1);
    return print_run_delay();
}
