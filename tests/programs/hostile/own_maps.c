// Reads each end of every writable mapping, as a garbage collector may, and as libomp does to see whether the copy of
// itself that last had this process id is still there.
#include "hostile.h"

int main(int argc, char **argv) {
    stress_all_threads(compute);
    FILE *maps = fopen("/proc/self/maps", "r");
    char *start, *end, access[5];
    int mappings = 0;
    while (fscanf(maps, "%p-%p %4s%*[^\n]", &start, &end, access) == 3) {
        if (access[0] != 'r' || access[1] != 'w') continue;
        (void)*(volatile char *)start;
        (void)*(volatile char *)(end - 1);
        mappings++;
    }
    CHECK(mappings > 3);
}
