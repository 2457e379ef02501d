// Replaces malloc with one that cannot be entered twice, and that must see no calls but the program's.
#include "hostile.h"
#include <stdatomic.h>
#include <stdint.h>

static _Alignas(64) char heap[256 << 20];
static atomic_size_t used;
static _Thread_local volatile int inside, calls;

void *memalign(size_t alignment, size_t bytes) {
    CHECK(!inside++);
    calls++;
    uintptr_t start = (uintptr_t)heap + atomic_fetch_add(&used, bytes + alignment + sizeof bytes) + sizeof bytes;
    size_t *block = (size_t *)((start + alignment - 1) / alignment * alignment);
    CHECK((char *)block + bytes < heap + sizeof heap);
    block[-1] = bytes;
    SPIN(20000);
    inside--;
    return block;
}

FRAME void *malloc(size_t bytes) { return memalign(16, bytes); }
void *calloc(size_t count, size_t bytes) { return memalign(16, count * bytes); }
void *aligned_alloc(size_t alignment, size_t bytes) { return memalign(alignment, bytes); }
int posix_memalign(void **block, size_t alignment, size_t bytes) { return !(*block = memalign(alignment, bytes)); }
void free(void *block) { CHECK(!block || ((char *)block > heap && (char *)block < heap + sizeof heap)); }

void *realloc(void *old, size_t bytes) {
    size_t kept = old ? ((size_t *)old)[-1] : 0;
    void *block = memalign(16, bytes);
    return old ? memcpy(block, old, kept < bytes ? kept : bytes) : block;
}

static void allocate(void) {
    int before = calls;
    void *volatile block = malloc(8);
    CHECK(block && calls == before + 1);
}

int main(void) { stress_all_threads(allocate); }
