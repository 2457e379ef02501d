// Stands in for an interpreter that was built with -g, whose script calls wheel.c and then runs by itself.
#include "work.h"

void __pyx_pf_5learn_4_fit_4Tree_2grow(void);

int main(void) {
    __pyx_pf_5learn_4_fit_4Tree_2grow();
    burn(400);
    return 0;
}
