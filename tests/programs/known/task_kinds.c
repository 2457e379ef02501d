// Tasks that the runtime starts in ways of their own.
#include "work.h"

static FRAME void outside(void) {
#pragma omp task // @outside
    burn(50);
#pragma omp taskwait
}

static FRAME void undeferred(int defer) {
#pragma omp task if (defer) // @undeferred
    burn(60);
    burn(40);
}

static FRAME void untied(void) {
    for (int i = 0; i < 2; i++) {
#pragma omp task untied // @untied
        {
            burn(20);
#pragma omp task // @child
            burn(25);
#pragma omp taskyield
#pragma omp taskwait
            burn(20);
        }
    }
}

static FRAME void dependent(void) {
    static int order __attribute__((unused));
#pragma omp task depend(out : order) // @first
    burn(40);
#pragma omp task depend(in : order) // @second
    burn(70);
}

int main(void) {
    outside();
#pragma omp parallel // @team
#pragma omp single
    {
        undeferred(0);
        untied();
        dependent();
    }
}
