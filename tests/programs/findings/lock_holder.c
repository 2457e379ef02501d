// One thread holds a lock for 3 units, and the other waits for all of them.
#include "planted.h"

static omp_lock_t lock;
static _Atomic int taken;

static FRAME void holder(void) {
    omp_set_lock(&lock);
    taken = 1;
    WORK(3);
    omp_unset_lock(&lock);
}

static FRAME void waiter(void) {
    while (!taken) usleep(100);
    omp_set_lock(&lock);
    omp_unset_lock(&lock);
}

int main(void) {
    omp_init_lock(&lock);
#pragma omp parallel
    omp_get_thread_num() ? holder() : waiter();
    return print_run_delay();
}
