// A task belongs to the code that created it, wherever and whenever it runs.
#include "work.h"

static FRAME void spawn(int count) {
    for (int i = 0; i < count; i++) {
#pragma omp task // @spawn
        burn(25);
    }
}

static FRAME void few(void) { spawn(2); }

static FRAME void many(void) { spawn(6); }

static FRAME void parent(void) {
#pragma omp task // @parent
    {
        spawn(2);
        burn(40);
    }
}

// Runs other creators' tasks inside its taskwait.
static FRAME void wait_for_all(void) {
#pragma omp taskwait
    burn(40);
}

int main(void) {
#pragma omp parallel // @team
#pragma omp single
    {
        few();
        many();
        parent();
        wait_for_all();
    }
}
