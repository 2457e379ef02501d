// Has nothing that any sanitizer would report, even one that does not know the runtime's barriers.
#include "work.h"

int main(void) {
#pragma omp parallel
    burn(60);
}
