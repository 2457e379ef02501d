// Ends its measurement, and fails afterwards.
#include "omprun.h"
#include "work.h"

int main(void) {
#pragma omp parallel
    burn(10);
    omprun_control(OMPRUN_END);
    return 9;
}
