// A library with 4,096 places that take a lock: enough to fill any cache of call sites.
#include <omp.h>

#define TIMES_4(code) code code code code
#define TIMES_64(code) TIMES_4(TIMES_4(TIMES_4(code)))

void plugin_run(void) {
    omp_lock_t lock;
    omp_init_lock(&lock);
    TIMES_64(TIMES_64(omp_set_lock(&lock); omp_unset_lock(&lock);))
}
