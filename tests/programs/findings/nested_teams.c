// Two teams of two inside a team of two: four threads in all, each of which lives for 3 units.
#include "planted.h"

int main(void) {
    omp_set_max_active_levels(2);
#pragma omp parallel
#pragma omp parallel num_threads(2)
    rest(omp_get_thread_num() ? unit : 3 * unit);
    return print_run_delay();
}
