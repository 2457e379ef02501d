// A program, or a library, that GCC binds to symbol versions which libomp does not have.
#include <omp.h>
#include <stdio.h>

void allocate(void) {
    omp_free(omp_alloc(8, omp_default_mem_alloc), omp_default_mem_alloc);
    puts("allocated");
}

int main(void) {
    allocate();
    return 0;
}
