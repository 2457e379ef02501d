// Times one OpenMP construct with nothing in it: constructs KIND COUNT. Prints the nanoseconds that each one took.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOTHING() __asm__ volatile("")

static long regions(long count) {
    for (long i = 0; i < count; i++) {
#pragma omp parallel
        NOTHING();
    }
    return count;
}

static long fibonacci(int n) {
    long left, right;
    if (n < 2) return 1;
#pragma omp task shared(left)
    left = fibonacci(n - 1);
#pragma omp task shared(right)
    right = fibonacci(n - 2);
#pragma omp taskwait
    return left + right;
}

static long tasks(long count) {
    long leaves;
#pragma omp parallel
#pragma omp single
    leaves = fibonacci(count);
    return 2 * (leaves - 1);
}

static long locks(long count) {
#pragma omp parallel
    {
        omp_lock_t own;
        omp_init_lock(&own);
        for (long i = 0; i < count; i++) {
            omp_set_lock(&own);
            omp_unset_lock(&own);
        }
    }
    return count;
}

// On one thread, or the section would be contended.
static long criticals(long count) {
#pragma omp parallel
#pragma omp master
    for (long i = 0; i < count; i++) {
#pragma omp critical
        NOTHING();
    }
    return count;
}

static long barriers(long count) {
#pragma omp parallel
    for (long i = 0; i < count; i++) {
#pragma omp barrier
    }
    return count;
}

static long chunks(long count) {
#pragma omp parallel for schedule(dynamic)
    for (long i = 0; i < count; i++) NOTHING();
    return count;
}

// Counted so that the time comes out in milliseconds.
static long coarse(long count) {
#pragma omp parallel
    for (unsigned long i = 0, state = 1; i < count * 200000000UL; i++) {
        state *= 3 * state + 1;
        __asm__ volatile("" : "+r"(state));
    }
    return 1000000;
}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        long (*run)(long);
    } kinds[] = {{"region", regions},   {"task", tasks},   {"lock", locks},   {"critical", criticals},
                 {"barrier", barriers}, {"chunk", chunks}, {"coarse", coarse}};
    for (size_t i = 0; argc == 3 && i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(argv[1], kinds[i].name)) continue;
        regions(10);
        double start = omp_get_wtime();
        long done = kinds[i].run(atol(argv[2]));
        printf("%.2f\n", (omp_get_wtime() - start) * 1e9 / done);
        return 0;
    }
    return 2;
}
