// Counts its perf events after two threads have worked in long turns, and again after short ones.
#include "hostile.h"

static int perf_events(void) {
    char line[512];
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps)) count += strstr(line, "[perf_event]") != NULL;
    fclose(maps);
    return count;
}

static void give_way(void) {
    SPIN(20000);
    usleep(1);
}

int main(int argc, char **argv) {
    stress_all_threads(compute);
    printf("%d ", perf_events());
    stress_all_threads(give_way);
    printf("%d", perf_events());
}
