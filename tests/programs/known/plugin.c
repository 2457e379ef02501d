#include "work.h"
#include <omp.h>

// A call that reached another copy of the runtime would see a team of one.
void plugin_run(void) {
    int threads = 0, sum = 0;
#pragma omp parallel // @region
    {
#pragma omp critical
        threads += omp_get_num_threads();
        burn(50);
#pragma omp single
#pragma omp task shared(sum) // @task
        {
            burn(60);
            sum = omp_in_parallel();
        }
    }
    printf("%d %d\n", threads, sum);
}
