// Runs code that belongs to no file, and unmaps it again.
#include "hostile.h"
#include <sys/mman.h>

static void generate_and_run(void) {
    // mov $50000, %ecx; 1: dec %ecx; jnz 1b; ret
    static const unsigned char code[] = {0xb9, 0x50, 0xc3, 0, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3};
    void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    CHECK(mprotect(page, sizeof code, PROT_EXEC) == 0);
    ((void (*)(void))page)();
    munmap(page, sizeof code);
}

int main(void) { stress_all_threads(generate_and_run); }
