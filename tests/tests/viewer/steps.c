// Three steps with each kind of event, and then a sleep. An argument adds so many tiny regions, and a last long one.
#include <omp.h>
#include <stdlib.h>
#include <unistd.h>

#include "work.h"

static FRAME void relax(double milliseconds) {
#pragma omp parallel // @relax
    burn(omp_get_thread_num() == 0 ? 1 : milliseconds);
    SPIN(1);
}

static FRAME void tally(omp_lock_t *lock) {
#pragma omp parallel // @tally
    {
        if (omp_get_thread_num() == 0) omp_set_lock(lock);
#pragma omp barrier
        if (omp_get_thread_num() == 0) usleep(40000);
        if (omp_get_thread_num() != 0) omp_set_lock(lock); // @lock
        omp_unset_lock(lock);
    }
    SPIN(1);
}

static FRAME void spawn(void) {
#pragma omp parallel // @spawn
#pragma omp master
    for (int task = 0; task < 2; task++) {
#pragma omp task if (0) // @task
        burn(2);
    }
    SPIN(1);
}

static FRAME void nest(void) {
#pragma omp parallel // @outer
    if (omp_get_thread_num() == 0) {
#pragma omp parallel num_threads(2) // @inner
        burn(2);
    }
    SPIN(1);
}

static FRAME void tiny(int regions) {
    for (int region = 0; region <= regions; region++) {
#pragma omp parallel num_threads(1) // @tiny
        if (region == regions) usleep(100000);
    }
}

int main(int argc, char **argv) {
    omp_lock_t lock;
    omp_init_lock(&lock);
    omp_set_max_active_levels(2);
    for (int step = 0; step < 3; step++) {
        relax(step == 1 ? 40 : 5);
        tally(&lock);
        spawn();
        nest();
    }
    if (argc > 1) tiny(atoi(argv[1]));
    usleep(200000);
}
