// Target regions whose kernels and copies a vendor's stand-in reports too, from inside the runtime's operations.
#include "device.h"

enum { BYTES = 123456 };
static char data[BYTES];

// The host plugin moves data with this function.
void *memcpy(void *to, const void *from, size_t bytes) {
    static void *(*volatile move)(void *, const void *, size_t) = memmove;
    if (bytes == BYTES && (to == data || from == data))
        device_submit(&(struct work){to == data ? COPY_OUT : COPY_IN, .bytes = bytes, .microseconds = 10}, 1);
    return move(to, from, bytes);
}

static FRAME void launch(void) { device_submit(&(struct work){KERNEL, "body", .microseconds = 100}, 1); }

// A host device shares the address space, so the body can call back.
static FRAME void mapped(uintptr_t launcher, char *array) {
#pragma omp target map(tofrom : array[ : BYTES])
    array[0]++, ((void (*)(void))launcher)();
}

int main(void) {
    device_open();
    uintptr_t launcher = (uintptr_t)launch;
    for (int turn = 0; turn < 2; turn++) mapped(launcher, data);
#pragma omp parallel // @region
    {
#pragma omp target
        ((void (*)(void))launcher)();
    }
    launch();
    return data[0] != 2;
}
