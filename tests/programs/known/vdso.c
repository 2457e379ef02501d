// Spends its time in the kernel's vDSO, which has no file.
#include "work.h"

static FRAME void read_clock(void) { FOR_CPU_TIME(80) wall_ms(); }

int main(void) {
#pragma omp parallel // @team
    read_clock();
}
