// Starts one thread after another: the second argument says how many, or else there are 20 for each unit of size.
#include "hostile.h"

static void *run(void *odd) {
    if (odd) pthread_exit(odd);
    return NULL;
}

int main(int argc, char **argv) {
    for (long i = 0, count = argc > 2 ? atol(argv[2]) : 20 * size; i < count; i++) {
        pthread_t thread;
        void *result;
        CHECK(pthread_create(&thread, NULL, run, (void *)(i % 2)) == 0);
        CHECK(pthread_join(thread, &result) == 0 && result == (void *)(i % 2));
    }
    stress_all_threads(compute);
}
