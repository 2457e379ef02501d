// Keeps reaching new call paths, so that the measurement keeps growing. Prints "started", and waits for the file that
// the second argument names, if there is one.
#include "hostile.h"

static void branch(unsigned path, int depth);

static FRAME void left(unsigned path, int depth) { branch(path, depth); }

static FRAME void right(unsigned path, int depth) { branch(path, depth); }

static FRAME void branch(unsigned path, int depth) {
    if (depth) return (path & 1 ? left : right)(path >> 1 | path << 31, depth - 1);
    compute();
}

static void wander(void) {
    static _Thread_local unsigned seed;
    branch(rand_r(&seed), 200);
}

int main(int argc, char **argv) {
    puts("started");
    while (argc > 2 && access(argv[2], F_OK)) rest(5);
    stress_all_threads(wander);
    puts("finished");
}
