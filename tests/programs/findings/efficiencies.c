// 4 units of serial code, then 4, 3, 2 and 1 on four threads. They sleep, so that two cores are enough.
#include "planted.h"

int main(void) {
    rest(4 * unit);
#pragma omp parallel num_threads(4)
    rest((4 - omp_get_thread_num()) * unit);
    return print_run_delay();
}
