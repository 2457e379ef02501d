#include <stdio.h>

void GOMP_barrier(void);

void (*volatile pointer)(void);

__attribute__((noinline)) void local(void) { puts("local"); }

// Each label marks a return address.
#define RETURNS_TO(label) __asm__ volatile(".globl " #label "\n" #label ":")

int main(void) {
    puts("import");
    RETURNS_TO(after_import);
    GOMP_barrier();
    RETURNS_TO(after_runtime);
    local();
    RETURNS_TO(after_local);
    pointer();
    RETURNS_TO(after_pointer);
    return 0;
}
