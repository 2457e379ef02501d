// A chain of tasks that is longer than a thread's stack of scopes. Only the last one works.
#include "work.h"
#include <pthread.h>

static FRAME void descend(int levels) {
    if (levels == 0) return burn(150);
#pragma omp task // @task
    descend(levels - 1);
#pragma omp taskwait
}

static FRAME void *run(void *unused) {
#pragma omp parallel num_threads(2) // @team
    {
#pragma omp master
        descend(20000);
        // The worker takes no task, so the whole chain is on one thread.
        static _Atomic int is_done;
#pragma omp master
        is_done = 1;
        while (!is_done) usleep(2000);
    }
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 256 << 20));
    CHECK(!pthread_create(&thread, &attributes, run, NULL) && !pthread_join(thread, NULL));
}
