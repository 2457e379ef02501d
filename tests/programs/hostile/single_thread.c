// Calls such as unshare need a process that has one thread until it starts more.
#include "hostile.h"
#include <sched.h>

int main(void) {
    CHECK(unshare(CLONE_THREAD) == 0);
    stress_all_threads(compute);
}
