// A lock is free for thousands of acquisitions at one call, and then has to be waited for once.
#include <omp.h>

#include "work.h"

static omp_lock_t lock;
static omp_nest_lock_t nest_lock;

static FRAME void take_turn(double milliseconds, volatile int *is_held) {
    omp_set_lock(&lock);
    *is_held = 1;
    rest(milliseconds);
    omp_unset_lock(&lock);
}

int main(void) {
    volatile int is_held = 0, unused;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest_lock);
#pragma omp parallel num_threads(2)
    {
        for (int turn = 0; turn < 5000 && omp_get_thread_num() == 1; turn++) {
            take_turn(0, &unused);
            omp_set_nest_lock(&nest_lock);
            CHECK(omp_test_nest_lock(&nest_lock) == 2);
            omp_unset_nest_lock(&nest_lock);
            omp_unset_nest_lock(&nest_lock);
        }
#pragma omp barrier
        if (omp_get_thread_num() == 0) take_turn(600, &is_held);
        while (!is_held) usleep(100);
        if (omp_get_thread_num() == 1) take_turn(0, &unused);
    }
}
