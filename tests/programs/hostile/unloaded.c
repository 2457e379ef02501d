// Built twice: the same addresses hold another NAME with another FRAME_BYTES, so stale unwind rules go wrong.
#include "work.h"

void NAME(void) {
    char frame[FRAME_BYTES];
    __asm__ volatile("" : : "r"(frame) : "memory");
    SPIN(200000);
}
