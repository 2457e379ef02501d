// Every thread goes down 512 call paths, which end in work, a barrier, a task or a lock.
#include <string.h>

#include "work.h"

static FRAME void visit(int depth, int number) {
    if (depth > 0) {
        visit(depth - 1, 2 * number);
        visit(depth - 1, 2 * number + 1);
    } else if (number % 16 == 0) {
#pragma omp barrier
    } else if (number % 16 == 1) {
#pragma omp task
        SPIN(1);
    } else if (number % 16 == 2) {
#pragma omp critical
        SPIN(1);
    } else {
        SPIN(1000000);
    }
    SPIN(1);
}

int main(void) {
    // A peak below that of the process which started this one would not show.
    enum { BALLAST = 64 << 20 };
    char *volatile ballast = malloc(BALLAST);
    memset(ballast, 1, BALLAST);
#pragma omp parallel
    visit(9, 0);
}
