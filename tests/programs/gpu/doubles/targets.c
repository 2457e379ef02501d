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

int main(void) {
    device_open();
    // A host device shares the address space, so the body can call back.
    uintptr_t launcher = (uintptr_t)launch;
    char *array = data;
    for (int turn = 0; turn < 2; turn++) {
#pragma omp target map(tofrom : array[ : BYTES]) // @mapped
        array[0]++, ((void (*)(void))launcher)();
    }
#pragma omp parallel // @region
    {
#pragma omp target // @inner
        ((void (*)(void))launcher)();
    }
    launch();
    return data[0] != 2;
}
