// Regions and tasks in a method, a template and a lambda.
#include "work.h"

namespace mesh {
struct Grid {
    double cost = 40;

    FRAME void relax() const {
#pragma omp parallel // @method
        burn(cost);
    }
};

template <typename Cell> FRAME void refine(Cell cost) {
#pragma omp parallel // @template
#pragma omp single
    for (int i = 0; i < 4; i++) {
#pragma omp task // @task
        burn(cost);
    }
}
} // namespace mesh

int main() {
    mesh::Grid().relax();
    mesh::refine(30);
    auto lambda = [](double cost) FRAME {
#pragma omp parallel // @lambda
        burn(cost);
    };
    lambda(30);
}
