// Runs under a low limit on timers and queued signals. Whoever else uses that limit, none of it may be the profiler's.
#include "hostile.h"

int main(int argc, char **argv) {
    stress_all_threads(compute);
    FILE *timers = fopen("/proc/self/timers", "r");
    CHECK(timers && fgetc(timers) == EOF);
}
