#include <stdio.h>

int main(void) {
    volatile long plain = 0, named = 0, inner = 0;
    long double wide = 0;
#pragma omp parallel for
    for (int i = 0; i < 20000; i++) {
#pragma omp critical
        plain += i;
#pragma omp critical(outer)
        {
            named += 2;
#pragma omp critical(inner)
            inner += 3;
        }
        // Too wide for an atomic instruction, so GCC takes the runtime's lock.
#pragma omp atomic
        wide += 0.5;
    }
    printf("%ld %ld %ld %Lf\n", plain, named, inner, wide);
}
