// Replaces malloc with one that takes a mutex, so that it is taken before any constructor, inside the loader and the
// runtime, and as threads start and end.
#include "hostile.h"
#include <dlfcn.h>
#include <stdint.h>

static _Alignas(64) char heap[256 << 20];
static size_t used;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local volatile int inside;

void *memalign(size_t alignment, size_t bytes) {
    CHECK(!inside++ && pthread_mutex_lock(&lock) == 0);
    size_t *block = (size_t *)(((uintptr_t)heap + used + sizeof bytes + alignment - 1) / alignment * alignment);
    used = (char *)block + bytes - heap;
    CHECK(used < sizeof heap);
    block[-1] = bytes;
    SPIN(20000);
    CHECK(pthread_mutex_unlock(&lock) == 0 && inside--);
    return block;
}

FRAME void *malloc(size_t bytes) { return memalign(16, bytes); }
void *calloc(size_t count, size_t bytes) { return memalign(16, count * bytes); }
void *aligned_alloc(size_t alignment, size_t bytes) { return memalign(alignment, bytes); }
int posix_memalign(void **block, size_t alignment, size_t bytes) { return !(*block = memalign(alignment, bytes)); }
void free(void *block) { CHECK(pthread_mutex_lock(&lock) == 0 && pthread_mutex_unlock(&lock) == 0); }

void *realloc(void *old, size_t bytes) {
    size_t kept = old ? ((size_t *)old)[-1] : 0;
    void *block = memalign(16, bytes);
    return old ? memcpy(block, old, kept < bytes ? kept : bytes) : block;
}

static void allocate_before_constructors(void) { CHECK(malloc(8)); }
__attribute__((used, section(".preinit_array"))) static void (*const early)(void) = allocate_before_constructors;

static void allocate(void) {
    CHECK(!dlsym(NULL, "no_such_symbol") && dlerror());
#pragma omp task
    compute();
#pragma omp taskwait
}

int main(void) { stress_all_threads(allocate); }
