// Ends its runtime twice, and goes on using it.
#include "work.h"
#include <omp.h>

static FRAME void solve(void) {
#pragma omp parallel // @solve
    {
        burn(30);
#pragma omp single
#pragma omp task // @task
        burn(40);
    }
}

static FRAME void before(void) { solve(); }

static FRAME void between(void) { solve(); }

static FRAME void after(void) { solve(); }

int main(void) {
#ifdef OFFLOADS
#pragma omp target
    SPIN(1);
#endif
    before();
    omp_set_num_threads(3);
    int status = omp_pause_resource_all(omp_pause_hard);
    // LLVM's runtime has forgotten the setting by now.
    printf("%d %d\n", status, omp_get_max_threads());
    omp_set_num_threads(2);
    between();
    printf("%d\n", omp_pause_resource(omp_pause_hard, omp_get_initial_device()));
    after();
}
