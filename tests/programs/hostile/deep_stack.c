// Works, and opens a region, 100,000 frames down.
#include "hostile.h"

static FRAME void descend(int depth) {
    if (depth) return descend(depth - 1);
    stress(compute);
    stress_all_threads(compute);
}

int main(void) { descend(100000); }
