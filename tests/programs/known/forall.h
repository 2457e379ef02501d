// A portability layer in the style of Kokkos and RAJA: one pragma for every kernel.
#pragma once

namespace layer {
template <class Kernel> struct Launch {
    Kernel kernel;
    int count;

    __attribute__((noinline)) void execute() const {
#pragma omp parallel for
        for (int item = 0; item < count; item++) kernel(item);
    }
};

template <class Kernel> void forall(int count, Kernel kernel) { Launch<Kernel>{kernel, count}.execute(); }
} // namespace layer
