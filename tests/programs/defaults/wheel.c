// An extension module, with the name that Cython gives to the method Tree.grow in learn/_fit.pyx.
#include "work.h"

void __pyx_pf_5learn_4_fit_4Tree_2grow(void) {
#pragma omp parallel
    burn(30);
}
