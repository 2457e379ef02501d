#include <stdio.h>

double cells[1000];

__attribute__((noinline)) void use(int value) { printf("%d\n", value); }

static inline __attribute__((always_inline)) void inner(int value) { // declares inner
    use(value);                                                      // inner calls use
    use(value + 1);
}

static inline __attribute__((always_inline)) void outer(int value) {
    inner(value); // outer calls inner
}

__attribute__((noinline)) void solve(int n) { // declares solve
    int k = n * 2;
    outer(k); // solve calls outer

#pragma omp parallel // body
    {

        use(k);
    }
#pragma omp parallel for // body
    for (int i = 0; i < n; i++) cells[i] += k;

#pragma omp parallel // body
#pragma omp single
    {
#pragma omp task // body
        {
            use(k);
        }
#pragma omp taskloop // body
        for (int i = 0; i < n; i++) cells[i] += k;
    }
#pragma omp teams // body
    {
        use(3);
    }
    double sum = 0;
#pragma omp parallel for reduction(+ : sum) /* body */                                                                 \
    schedule(dynamic) firstprivate(k)
    for (int i = 0; i < n; i++) sum += cells[i] * k;
    use((int)sum);
#pragma omp parallel // body
    use(4);
#pragma omp task // body
    use(4);
}

int main(int count, char **arguments) {
    (void)arguments;
    solve(count);
    return 0;
}
