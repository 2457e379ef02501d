// One function's constructs are reached through stacks that differ in a single word, or only in their frames' sizes.
// Each way is taken a different number of times, in turn with the others.
#include <alloca.h>

#include "work.h"

static FRAME void region(void) {
#pragma omp parallel
    {
#pragma omp master
#pragma omp task
        SPIN(1);
    }
}

static FRAME void inner(int room) {
    *(volatile char *)alloca(room) = 0;
    region();
}

// The stack gets equally deep, wherever the room is taken.
static FRAME void outer(int room) {
    *(volatile char *)alloca(room) = 0;
    inner(4096 - room);
}

// More stacks than are remembered.
static FRAME void descend(int depth) {
    if (depth == 0) return region();
    descend(depth - 1);
    descend(depth - 1);
}

int main(void) {
    for (int turn = 0; turn < 100; turn++) {
        outer(1024);
        if (turn < 90) outer(1024);
        if (turn < 80) outer(turn % 2 ? 2048 : 3072);
        if (turn < 70) inner(16 * (turn + 1));
        if (turn < 3) descend(9);
    }
}
