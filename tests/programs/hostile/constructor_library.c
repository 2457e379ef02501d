// Starts OpenMP before the constructors of the libraries that were preloaded.
#include "hostile.h"

int constructor_ran;

static __attribute__((constructor)) void start_early(void) {
#pragma omp parallel num_threads(2)
    stress(compute);
    constructor_ran = 1;
}
