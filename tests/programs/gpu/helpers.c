// A deferred target region starts the runtime's hidden helper threads. The rest is serial.
#include "work.h"

int main(void) {
    int value = 0;
#pragma omp target map(tofrom : value) nowait
    value++;
#pragma omp taskwait
    burn(200);
    return value != 1;
}
