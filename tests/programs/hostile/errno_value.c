// Neither a sample nor an OpenMP construct that finds no contention may change errno.
#include "hostile.h"
#include <omp.h>

static void keep(void) {
    omp_lock_t lock;
    omp_init_lock(&lock);
    *(volatile int *)&errno = EDOM;
    omp_set_lock(&lock);
    compute();
    omp_unset_lock(&lock);
    CHECK(*(volatile int *)&errno == EDOM);
    omp_destroy_lock(&lock);
}

int main(void) {
    printf("%d\n", errno);
    stress_all_threads(keep);
}
