// Two static loops in a time loop, for which GCC calls no runtime function, and two loops with arithmetic.
#include "work.h"

static float a[4096], b[4096];

static FRAME void scale(float factor, int count) {
#pragma omp simd                       // @simd
    for (int at = 0; at < count; at++) // @packed
        a[at] += factor * b[at];
}

static FRAME void recur(float factor) {
    for (int at = 1; at < 4096; at++) // @scalar
        b[at] = factor * b[at - 1] + 1;
}

int main(int argc, char **argv) {
    FOR_CPU_TIME(100) scale(argc, 4096 / argc);
    FOR_CPU_TIME(100) recur(argc / 2.0f);
#pragma omp parallel
    for (int step = 0; step < 4 * argc; step++) { // @steps
#pragma omp for                                   // @long_pragma
        for (int row = 0; row < 8 * argc; row++)  // @long
            burn(10);
#pragma omp for schedule(dynamic)                // @short_pragma
        for (int row = 0; row < 6 * argc; row++) // @short
            burn(5);
    }
}
