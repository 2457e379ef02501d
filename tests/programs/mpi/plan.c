// The work of steps.c and steps.f90.
#include "../work.h"

enum { EVEN, ONE_IS_LATE, LATE_BY_TURNS };

// The two ranks have the same work together under each plan.
double planned_ms(int plan, int rank, int step) {
    int late = plan == ONE_IS_LATE ? 1 : step % 2;
    return plan == EVEN ? 30 : rank == late ? 50 : 10;
}

void work(double milliseconds) { FOR_CPU_TIME(milliseconds) SPIN(200000); }

double run_delay_s(void) {
    double nanoseconds;
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    CHECK(file && fscanf(file, "%*f %lf", &nanoseconds) == 1);
    fclose(file);
    return nanoseconds / 1e9;
}
