// A recursion whose paths never repeat. With a second argument it prints its peak memory in kB.
#include "hostile.h"

static FRAME void branch(unsigned *seed, int depth) {
    if (depth == 0) {
        compute();
    } else if (rand_r(seed) & 64) {
        branch(seed, depth - 1);
        __asm__ volatile("nop");
    } else {
        branch(seed, depth - 1);
        __asm__ volatile("nop; nop");
    }
}

static void wander(void) {
    static _Thread_local unsigned seed;
    branch(&seed, 100);
}

int main(int argc, char **argv) {
    stress_all_threads(wander);
    if (argc > 2) printf("%ld", status_kb("VmHWM"));
}
