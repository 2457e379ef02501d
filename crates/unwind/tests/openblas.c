/* Calls the real OpenBLAS, for without_tables.rs. OMPRUN_TEST_OPENBLAS may name another build, such as NumPy's. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* The sizes leave a remainder after each unrolled loop. A long serves for 32-bit integers too. */
static long m = 31, n = 15, k = 19, stride = 32, one = 1;
static double a[2048], b[2048], c[2048], scale[2] = {1.0000001, 1.0000001};

enum { GEMM, TRMM, TRSM, GEMV, AXPY, SCAL, ROUTINES };
static void (*routines[4][ROUTINES])(void *, ...);

__attribute__((constructor)) static void find_routines(void) {
    const char *path = getenv("OMPRUN_TEST_OPENBLAS"), *names[] = {"gemm", "trmm", "trsm", "gemv", "axpy", "scal"};
    void *library = dlopen(path ? path : "libopenblas.so.0", RTLD_NOW);
    for (int i = 0; library && i < 4 * ROUTINES; i++) {
        char plain[32], renamed[32];
        sprintf(plain, "%c%s_", "sdcz"[i % 4], names[i / 4]);
        sprintf(renamed, "scipy_%c%s_64_", "sdcz"[i % 4], names[i / 4]);
        routines[i % 4][i / 4] = dlsym(library, dlsym(library, plain) ? plain : renamed);
    }
    if (!routines[0][0]) {
        fprintf(stderr, "OpenBLAS is needed: %s\n", dlerror());
        exit(1);
    }
}

void each_precision(void) {
    for (int i = 0; i < 4; i++) {
        routines[i][GEMM]("N", "N", &m, &n, &k, scale, a, &stride, b, &stride, scale, c, &stride);
        routines[i][GEMM]("T", "T", &m, &n, &k, scale, a, &stride, b, &stride, scale, c, &stride);
        routines[i][TRMM]("L", "U", "N", "U", &n, &n, scale, a, &stride, c, &stride);
        routines[i][TRSM]("R", "L", "N", "U", &n, &n, scale, a, &stride, c, &stride);
        routines[i][GEMV]("N", &m, &n, scale, a, &stride, b, &one, scale, c, &one);
        routines[i][AXPY](&m, scale, a, &one, c, &one);
        routines[i][SCAL](&m, scale, c, &one);
    }
}
