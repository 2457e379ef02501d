// Something for every view: serial code, imbalance, a contended lock, tasks, recursion and inlining.
#include <omp.h>
#include <string.h>
#include <unistd.h>

#include "work.h"

static inline __attribute__((always_inline)) void inlined_step(void) {
    burn(150); // @inlined
}

static FRAME void prepare(void) {
    inlined_step(); // @prepare
    SPIN(1);
}

// As text, this does nothing: </script><img src="x" onerror="console.error('markup ran')">
static FRAME void solve(void) {
#pragma omp parallel // @solve
    {
        burn(omp_get_thread_num() == 0 ? 50 : 300); // @share
        SPIN(1);
    }
    SPIN(1);
}

static FRAME void tally(void) {
#pragma omp parallel // @tally
    {
#pragma omp critical
        burn(40);
#pragma omp single
        for (int task = 0; task < 4; task++) {
#pragma omp task // @task
            burn(15);
        }
    }
    SPIN(1);
}

static FRAME void descend(int levels) {
    burn(15);
    if (levels > 0) descend(levels - 1);
    SPIN(1);
}

// With `tiny`, the run ends in more regions than a timeline can keep apart. With `serial`, it has only one, empty.
// With `nap`, it ends in a sleep.
int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    int regions = strcmp(mode, "tiny") == 0 ? 5000 : 0;
    prepare();
    if (strcmp(mode, "serial") == 0) {
        regions = 1;
    } else {
        solve();
        tally();
        descend(3);
    }
    for (int region = 0; region < regions; region++) {
#pragma omp parallel
        SPIN(2000);
    }
    if (strcmp(mode, "nap") == 0) usleep(300000);
}
