// An over-aligned local beside a variable-length array makes GCC find the frame through a saved pointer.
#include "work.h"

static FRAME void use(double *aligned, double *variable) {
    __asm__ volatile("" : : "r"(aligned), "r"(variable) : "memory");
    burn(30);
}

static FRAME void realigned(int length) {
    _Alignas(64) double aligned[8] = {0};
    double variable[length];
    use(aligned, variable);
}

int main(int argc, char **argv) {
#pragma omp parallel for // @team
    for (int i = 0; i < 4; i++) {
        _Alignas(64) double aligned[8] = {0};
        double variable[argc + i];
        __asm__ volatile("" : : "r"(aligned), "r"(variable) : "memory");
        realigned(argc + i);
    }
}
