// Entry points that a profiler has no reason to know.
#include <omp.h>
#include <stdio.h>

static int counter = 5;
#pragma omp threadprivate(counter)

int main(void) {
    int sum = 0, scratch = 3;
#pragma omp parallel firstprivate(scratch) allocate(scratch) copyin(counter) reduction(+ : sum)
    {
        int *cell = omp_alloc(sizeof *cell, omp_default_mem_alloc);
        *cell = scratch + counter++;
        sum += *cell;
        omp_free(cell, omp_default_mem_alloc);
    }
    sum += omp_pause_resource_all(omp_pause_soft);
#pragma omp parallel reduction(+ : sum)
    sum += omp_get_num_threads();
    printf("%d\n", sum);
}
