// Has target regions run on the host, at once and as a task.
#include "hostile.h"

int main(int argc, char **argv) {
    int done = 0;
    stress_all_threads(compute);
#pragma omp parallel
#pragma omp single
    {
#pragma omp target map(tofrom : done) nowait depend(out : done)
        done += 1;
#pragma omp target map(tofrom : done) depend(inout : done)
        done *= 7;
    }
    CHECK(done == 7);
}
