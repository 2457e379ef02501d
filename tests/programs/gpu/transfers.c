// Moves one large array to the device and back for every step. With an argument, the array stays there.
#include "work.h"

#ifndef STEPS
#define STEPS 20
#endif

enum { COUNT = 1 << 20 };

int main(int count, char **words) {
    double *field = calloc(COUNT, sizeof *field);
#pragma omp target data map(tofrom : field[ : COUNT]) if (count > 1)
    for (int step = 0; step < STEPS; step++) {
#pragma omp target map(tofrom : field[ : COUNT]) // @step
        field[step]++;
    }
    return field[STEPS - 1] != 1;
}
