// A signal handler works in the middle of a long wait for a lock. Prints how many milliseconds the wait took.
#include "work.h"
#include <omp.h>
#include <pthread.h>
#include <signal.h>

static void handler(int number) { burn(15); }

int main(void) {
    omp_lock_t lock;
    pthread_t primary = pthread_self();
    omp_init_lock(&lock);
    signal(SIGUSR1, handler);
#pragma omp parallel
    {
        if (omp_get_thread_num()) omp_set_lock(&lock);
#pragma omp barrier
        if (omp_get_thread_num()) {
            rest(20);
            pthread_kill(primary, SIGUSR1);
            rest(400);
        } else {
            double start = wall_ms();
            omp_set_lock(&lock);
            printf("%f", wall_ms() - start);
        }
        omp_unset_lock(&lock);
    }
}
