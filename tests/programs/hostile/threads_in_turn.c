// Starts threads in turn: the second argument says how many, or else there are 20 for each unit of size. A few live at
// once, as a busy machine would otherwise make each one wait for a time slice.
#include "hostile.h"

static void *run(void *odd) {
    if (odd) pthread_exit(odd);
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t threads[20];
    void *result;
    for (long batches = argc > 2 ? atol(argv[2]) / 20 : size; batches; batches--) {
        for (long i = 0; i < 20; i++) CHECK(pthread_create(&threads[i], NULL, run, (void *)(i % 2)) == 0);
        for (long i = 0; i < 20; i++) CHECK(pthread_join(threads[i], &result) == 0 && result == (void *)(i % 2));
    }
    stress_all_threads(compute);
}
