// Known OpenMP offload work. Prints what the profile must say. Runtimes also move arguments and set themselves up with
// kernels and copies of their own, so each figure is for one function that does nothing else.
#include <omp.h>

#include "work.h"

// No tail call.
#define KEEP_FRAME __asm__ volatile("")

enum { COUNT = 1 << 18 };
static int data[COUNT];

static FRAME void start_device(void) {
    int on_host = 1;
#pragma omp target map(from : on_host)
    on_host = omp_is_initial_device();
    CHECK(!on_host);
}

static FRAME void update_device(void) {
    for (int turn = 0; turn < 3; turn++) {
#pragma omp target update to(data)
    }
    KEEP_FRAME;
}

static FRAME void run_kernels(void) {
    for (int turn = 0; turn < 7; turn++) {
#pragma omp target teams distribute
        for (int i = 0; i < COUNT; i++) data[i]++;
    }
    KEEP_FRAME;
}

static FRAME void update_host(void) {
    for (int turn = 0; turn < 2; turn++) {
#pragma omp target update from(data)
    }
    CHECK(data[COUNT - 1] == 7);
}

int main(void) {
    start_device();
#pragma omp target data map(alloc : data)
    {
        update_device();
        run_kernels();
        update_host();
    }
    printf("kernel-count 7 run_kernels\ncopyin-bytes %zu update_device\ncopyout-bytes %zu update_host\n",
           3 * sizeof data, 2 * sizeof data);
    return 0;
}
