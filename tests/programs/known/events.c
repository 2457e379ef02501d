// Computes, touches new pages and sleeps, each in a function of its own. Prints how many milliseconds it slept.
#include "work.h"
#include <sys/mman.h>

enum { PAGES = 4000 };

static FRAME void compute(void) { burn(80); }

static FRAME void touch(void) {
    long page_bytes = getpagesize();
    volatile char *pages = mmap(NULL, PAGES * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)pages, PAGES * page_bytes, MADV_NOHUGEPAGE);
    for (int page = 0; page < PAGES; page++) pages[page * page_bytes] = 1;
}

static FRAME void doze(void) { rest(200); }

int main(void) {
#pragma omp parallel // @team
    {
        compute();
        touch();
    }
    double start = wall_ms();
    doze();
    printf("%f", wall_ms() - start);
}
