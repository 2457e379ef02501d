#include "hostile.h"
#include <execinfo.h>

static void trace(void) {
    static _Thread_local int first_depth;
    void *frames[64];
    int depth = backtrace(frames, 64);
    if (!first_depth) first_depth = depth;
    CHECK(depth >= 4 && depth == first_depth);
}

int main(void) { stress_all_threads(trace); }
