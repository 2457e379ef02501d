// Matrix products by the real OpenBLAS, in each precision.
#include "work.h"

typedef void product(const char *, const char *, int *, int *, int *, void *, void *, int *, void *, int *, void *,
                     void *, int *);
product sgemm_, dgemm_, cgemm_, zgemm_;

enum { SIZE = 256 };
static double a[2 * SIZE * SIZE], b[2 * SIZE * SIZE], c[2 * SIZE * SIZE];

static FRAME void multiply(product *gemm, void *one) {
    int n = SIZE;
    FOR_CPU_TIME(200) gemm("N", "T", &n, &n, &n, one, a, &n, b, &n, one, c, &n);
}

int main(void) {
    multiply(sgemm_, (float[]){1, 0});
    multiply(dgemm_, (double[]){1, 0});
    multiply(cgemm_, (float[]){1, 0});
    multiply(zgemm_, (double[]){1, 0});
}
