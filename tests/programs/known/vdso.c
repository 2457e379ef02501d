// Spends its time in the kernel's vDSO, which has no file.
#include "work.h"

static FRAME void read_clock(void) {
    for (double end = cpu_ms() + 80; cpu_ms() < end;)
        for (int i = 0; i < 4000; i++) wall_ms();
}

int main(void) {
#pragma omp parallel // @team
    read_clock();
}
