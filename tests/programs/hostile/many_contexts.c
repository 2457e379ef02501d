// Keeps reaching new call paths, so that the measurement keeps growing. Prints "started", and waits for the file that
// the second argument names, if there is one.
#include "hostile.h"

static FRAME void level0(unsigned *seed) { compute(); }

// Each level doubles the paths. They have no recursion, which would be folded.
#define LEVEL(name, next)                                                                                              \
    static FRAME void name(unsigned *seed) {                                                                           \
        if (rand_r(seed) & 64) {                                                                                       \
            next(seed);                                                                                                \
            __asm__ volatile("nop");                                                                                   \
        } else {                                                                                                       \
            next(seed);                                                                                                \
            __asm__ volatile("nop; nop");                                                                              \
        }                                                                                                              \
    }
#define FOUR(name, next) LEVEL(name##a, next) LEVEL(name##b, name##a) LEVEL(name##c, name##b) LEVEL(name, name##c)
#define SIXTEEN(name, next) FOUR(name##e, next) FOUR(name##f, name##e) FOUR(name##g, name##f) FOUR(name, name##g)

SIXTEEN(level16, level0)
SIXTEEN(level32, level16)
SIXTEEN(level48, level32)
SIXTEEN(level64, level48)

static void wander(void) {
    static _Thread_local unsigned seed;
    level64(&seed);
}

int main(int argc, char **argv) {
    puts("started");
    while (argc > 2 && access(argv[2], F_OK)) rest(5);
    stress_all_threads(wander);
    puts("finished");
}
