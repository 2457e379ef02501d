// A solver's shape: 24 phases, each a parallel loop over inlined stages that call shared kernels.
#include <cmath>
#include <cstdio>
#include <utility>
#include <vector>

template <int Order> [[gnu::noinline]] double kernel(double x) {
    double sum = 0;
#pragma GCC unroll 16
    for (int term = 1; term <= 8 + Order; term++) sum += x / (term + sum * sum);
    return sum;
}

template <int Stage> inline double stage(double x) { return kernel<Stage>(x) * 0.5 + std::sqrt(x * x + Stage); }

template <int Phase> [[gnu::noinline]] void phase(std::vector<double> &field) {
#pragma omp parallel for schedule(static)
    for (size_t cell = 0; cell < field.size(); cell++) {
        double x = stage<Phase % 5>(field[cell]);
        x = stage<5 + Phase % 3>(x);
        x = stage<8 + Phase % 2>(x);
        field[cell] = x / (1 + std::fabs(x));
    }
    field[Phase] += 1;
}

template <int... Phases> void step(std::vector<double> &field, std::integer_sequence<int, Phases...>) {
    (phase<Phases>(field), ...);
}

int main() {
    std::vector<double> field(4000, 1.0);
    for (int time = 0; time < 150; time++) step(field, std::make_integer_sequence<int, 24>());
    std::printf("%g\n", field[0]);
}
