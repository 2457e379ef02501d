// The main thread ends first. The process must end when the last thread does.
#include "hostile.h"

static void *outlive(void *main_thread) {
    pthread_join((pthread_t)main_thread, NULL);
    stress(compute);
    puts("the last thread ends");
    return NULL;
}

int main(void) {
    pthread_t thread;
#ifndef __clang__ // libomp's workers would keep the process alive for ever.
    stress_all_threads(compute);
#else
#pragma omp parallel num_threads(1)
    stress(compute), stress(compute);
#endif
    pthread_create(&thread, NULL, outlive, (void *)pthread_self());
    pthread_exit(NULL);
}
