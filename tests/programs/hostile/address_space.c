// Prints the kB of address space that it has but does not use, with as many threads as the second argument says.
#include "hostile.h"

int main(int argc, char **argv) {
#pragma omp parallel num_threads(atoi(argv[2]))
    stress(compute);
    printf("%ld", status_kb("VmSize") - status_kb("VmRSS"));
}
