// Kernels that a wrapper runs, and a region of the user's own that only consults a lambda.
#include "forall.h"
#include "work.h"

struct Smooth {
    void operator()(int) const { burn(30); }
};

FRAME void by_lambda() {
    layer::forall(4, [](int) { burn(60); }); // @lambda
    SPIN(1);
}

FRAME void by_functor() {
    layer::forall(4, Smooth{}); // @functor
    SPIN(1);
}

template <class Weight> FRAME void own_loop(Weight weight) {
#pragma omp parallel for // @own
    for (int item = 0; item < 4; item++) burn(weight(item));
}

int main() {
    by_lambda();
    by_functor();
    own_loop([](int) { return 15; });
}
