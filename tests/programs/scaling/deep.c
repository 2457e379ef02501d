// Tasks that run in place, and fill much of the stack.
#include <stdio.h>

static long descend(int depth) {
    long below = 0;
    if (depth == 0) return 0;
#pragma omp task if (0) shared(below)
    below = descend(depth - 1);
    return below + 1;
}

int main(void) {
#pragma omp parallel
#pragma omp master
    printf("%ld\n", descend(10000));
}
