// Ends its OpenMP runtime, and goes on using it.
#include "hostile.h"
#include <omp.h>

int main(int argc, char **argv) {
    stress_all_threads(compute);
    printf("%d\n", omp_pause_resource_all(omp_pause_hard));
    stress_all_threads(compute);
}
