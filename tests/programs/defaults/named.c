// Its debug information names files that are no source.
#include "work.h"

int main(void) {
#line 1 "notes.txt"
    FOR_CPU_TIME(60) SPIN(200000);
#line 1 "link.c"
    FOR_CPU_TIME(60) SPIN(200001);
}
