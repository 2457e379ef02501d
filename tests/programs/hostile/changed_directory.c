#include "hostile.h"

int main(void) {
    CHECK(chdir("/") == 0);
    stress_all_threads(compute);
    CHECK(chdir("/proc") == 0);
}
