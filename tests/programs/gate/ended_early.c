// Ends its measurement, and fails afterwards.
#include "omprun.h"
#include "work.h"

int main(int count, char **arguments) {
#pragma omp parallel
    burn(10);
    omprun_control(OMPRUN_END);
    if (count > 1) abort();
    return 9;
}
