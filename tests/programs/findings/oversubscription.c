// Binds both threads to one CPU. The twin gives each its own.
#include "planted.h"
#include <sched.h>

static void bind_to_allowed_cpu(const cpu_set_t *allowed, int rank) {
    cpu_set_t one;
    CPU_ZERO(&one);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, allowed) && rank-- == 0) CPU_SET(cpu, &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
}

int main(void) {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    double began = wall_ms(), cpu_before = clock_ms(CLOCK_PROCESS_CPUTIME_ID);
#pragma omp parallel
    {
#ifdef FIXED
        bind_to_allowed_cpu(&allowed, omp_get_thread_num());
#else
        bind_to_allowed_cpu(&allowed, 0);
#endif
        burn(3 * unit);
    }
#ifdef FIXED
    return print_run_delay();
#else
    // The threads' wait for each other is the planted fault. Only the time for which neither had the CPU is not.
    double others = wall_ms() - began - (clock_ms(CLOCK_PROCESS_CPUTIME_ID) - cpu_before);
    printf("%f", others > 0 ? others / 1e3 : 0);
#endif
}
