// A worker reaches a construct for the first time while its primary holds the loader's lock.
#include "work.h"
#include <link.h>
#include <omp.h>

static int visit(struct dl_phdr_info *module, size_t bytes, void *unused) {
#pragma omp parallel
    if (omp_get_thread_num() == 1) {
#pragma omp critical
        puts("inside");
    }
    return 1;
}

int main(void) { dl_iterate_phdr(visit, NULL); }
