// Threads that OpenMP did not start, one of which opens a region of its own.
#include "work.h"
#include <pthread.h>

static FRAME void *plain(void *unused) {
    burn(80);
    return NULL;
}

static FRAME void *opens_region(void *unused) {
#pragma omp parallel // @region
    burn(50);
    return NULL;
}

int main(void) {
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, plain, NULL);
    pthread_create(&threads[1], NULL, opens_region, NULL);
    burn(50);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}
