// Opens a region and prints its size.
#include <omp.h>
#include <stdio.h>

int main(void) {
    int threads = 0;
#pragma omp parallel reduction(+ : threads)
    threads++;
    printf("%d threads, %d processors\n", threads, omp_get_num_procs());
    return 0;
}
