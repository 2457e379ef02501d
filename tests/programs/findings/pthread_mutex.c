// All 4 units are spent holding a pthread mutex, so 2 could be saved.
#include "planted.h"
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static FRAME int classify(void) {
    WORK(0.25);
    return 1;
}

static FRAME void tally(void) {
    static volatile int total;
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < 16; i++) {
#ifdef FIXED
        int count = classify();
        pthread_mutex_lock(&lock);
        total += count;
#else
        pthread_mutex_lock(&lock); // @cause
        total += classify();
#endif
        pthread_mutex_unlock(&lock);
    }
}

int main(void) {
    tally();
#pragma omp parallel
    WORK(1);
    return print_run_delay();
}
