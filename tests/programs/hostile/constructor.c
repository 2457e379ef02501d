#include "hostile.h"

extern int constructor_ran;

int main(void) {
    CHECK(constructor_ran);
    stress_all_threads(compute);
}
