// A task that completes only when its event is fulfilled, by another task or by itself.
#include <omp.h>
#include <stdio.h>

int main(int argc, char **argv) {
    int value = 0, fulfilled = 0;
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 10; i++) {
        omp_event_handle_t event, own;
#pragma omp task detach(event) depend(out : value)
        value += i;
#pragma omp task
        {
            fulfilled++;
            omp_fulfill_event(event);
        }
#pragma omp task depend(inout : value)
        value = value * 2 + fulfilled;
#pragma omp task detach(own) depend(inout : value)
        {
            value++;
            omp_fulfill_event(own);
        }
#pragma omp taskwait
    }
    printf("%d\n", value);
}
