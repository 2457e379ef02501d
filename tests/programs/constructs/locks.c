#include <omp.h>
#include <sched.h>
#include <stdio.h>

int main(void) {
    volatile long plain = 0, depths = 0;
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
#pragma omp parallel for
    for (int i = 0; i < 2000; i++) {
        if (i % 2)
            omp_set_lock(&lock);
        else
            while (!omp_test_lock(&lock)) sched_yield();
        plain += i;
        omp_unset_lock(&lock);

        omp_set_nest_lock(&nest);
        omp_set_nest_lock(&nest);
        depths += omp_test_nest_lock(&nest);
        for (int depth = 0; depth < 3; depth++) omp_unset_nest_lock(&nest);
    }
    omp_destroy_lock(&lock);
    omp_destroy_nest_lock(&nest);
    printf("%ld %ld\n", plain, depths);
}
