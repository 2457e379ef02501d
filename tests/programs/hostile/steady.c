// Repeats the same regions, tasks and locks for its whole size, then prints its peak resident memory in kilobytes.
#include "hostile.h"

static FRAME void step(void) {
#pragma omp parallel
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 4; i++) {
#pragma omp task
            compute();
#pragma omp critical
            compute();
        }
    }
}

int main(void) {
    char line[200];
    stress(step);
    for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
        if (!strncmp(line, "VmHWM:", 6)) printf("%d", atoi(line + 6));
}
