// Jumps out of deep calls, and out of a signal handler.
#include "hostile.h"
#include <setjmp.h>

static _Thread_local sigjmp_buf back;

static void leave(int number) { siglongjmp(back, 1); }

static FRAME void descend(int depth, int by_signal) {
    SPIN(500);
    if (depth) descend(depth - 1, by_signal);
    if (by_signal) raise(SIGUSR1);
    if (size) siglongjmp(back, 1);
}

static void jump(void) {
    if (!sigsetjmp(back, 0)) descend(10, 0);
    if (!sigsetjmp(back, 1)) descend(10, 1);
}

int main(void) {
    signal(SIGUSR1, leave);
    stress_all_threads(jump);
}
