// The markers are explained in loops.c.
#include <algorithm>
#include <list>
#include <stdexcept>
#include <vector>

#define KEEP __attribute__((noinline))

volatile int sink;

KEEP void use(int value) {
    if (sink < 0) throw std::runtime_error("negative");
    sink = value;
}

KEEP void ranges(std::vector<std::vector<double>> &rows) {
    for (auto &row : rows) {        // loop rows
        for (double &value : row) { // loop values
            value = value * 3 + 1;  // in rows values
        }
        use(1); // in rows
    }
}

KEEP void iterators(const std::list<int> &items) {
    for (auto item = items.begin(); item != items.end(); ++item) { // loop items
        use(*item);                                                // in items
    }
}

KEEP void checked(std::vector<int> &items) {
    for (std::size_t i = 0; i < items.size(); i++) { // loop checked
        try {
            use(items.at(i + 1)); // in checked
        } catch (const std::exception &) {
            sink = 2;
        }
    }
    use(3); // in
}

template <class Body> inline __attribute__((always_inline)) void forall(int n, Body body) {
    for (int i = 0; i < n; i++) { // loop forall
        body(i);
    }
}

KEEP void wrapped(int n) {
    forall(n, [=](int i) __attribute__((always_inline)) {
        for (int j = 0; j < i; j++) { // loop lambda
            use(j);                   // in forall lambda
        }
    });
}

KEEP void sharing(std::vector<double> &a, const std::vector<double> &b) {
#pragma omp parallel for
    for (std::size_t i = 0; i < a.size(); i++) { // loop static
        a[i] = std::max(a[i], b[i]) * 3;         // in static
    }
}

template <class Body> inline __attribute__((always_inline)) void parallel_forall(int n, Body body) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) { // loop parallel_forall
        body(i);
    }
}

KEEP void kernel(double *a, int n) {
    parallel_forall(n, [=](int i) __attribute__((always_inline)) {
        a[i] = a[i] * 5 + 1; // in parallel_forall
    });
}

KEEP void nested_kernel(int n) {
    parallel_forall(n, [=](int i) __attribute__((always_inline)) {
        for (int j = 0; j < i; j++) { // loop kernel
            use(j);                   // in parallel_forall kernel
        }
    });
}

KEEP void orphaned(double *a, int n) {
    int i;
#pragma omp for nowait
    for (i = 0; i < n; i++) { // loop orphaned
        a[i] = a[i] * 7 + 1;  // in orphaned
    }
}

int main() {}
