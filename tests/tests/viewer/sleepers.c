// A team at work beside four threads that only sleep, as the service threads of MPI do.
#include "work.h"
#include <pthread.h>

static void *nap(void *nothing) {
    for (;;) pause();
    return nothing;
}

int main(void) {
    pthread_t thread;
    for (int i = 0; i < 4; i++) CHECK(pthread_create(&thread, NULL, nap, NULL) == 0);
#pragma omp parallel
    burn(200);
}
