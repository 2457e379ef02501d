// Each thread does the same work in all, but in every instance and at every barrier one waits 1 unit for the other.
#include "planted.h"

int main(void) {
    for (int step = 0; step < 2; step++) {
#pragma omp parallel // @instances
        WORK(omp_get_thread_num() == step ? 1.2 : 0.2);
    }
#pragma omp parallel // @barriers
    for (int step = 0; step < 2; step++) {
        WORK(omp_get_thread_num() == step ? 1.2 : 0.2);
#pragma omp barrier
    }
    return print_run_delay();
}
