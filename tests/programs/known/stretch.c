// Runs past both ends of the stretch that the arguments name, and prints the least and the most that can have been in
// it. A busy machine widens those bounds, and breaks none.
#include "work.h"

#include <omprun.h>
#include <signal.h>
#include <string.h>

// The profiler and this program each read two clocks to place the stretch.
#define SLACK_MS 2.0

static double from, until;

typedef struct {
    double least, most;
} Bounds;

static Bounds steps, cpu, elapsed;

static double now(void) { return clock_ms(CLOCK_REALTIME); }

// omprun's variables are gone from the environment, but not from the memory that it began in.
static double launch_ms(void) {
    FILE *file = fopen("/proc/self/environ", "r");
    char *entry = NULL;
    unsigned long long ns = 0;
    for (size_t room = 0; getdelim(&entry, &room, 0, file) > 0;) sscanf(entry, "OMPRUN_LAUNCH_TIME=%llx", &ns);
    CHECK(ns > 0);
    return ns / 1e6;
}

static FRAME void step(void) {
    double began = now(), cpu_before = clock_ms(CLOCK_PROCESS_CPUTIME_ID);
#pragma omp parallel // @step
    burn(4);
    double used = clock_ms(CLOCK_PROCESS_CPUTIME_ID) - cpu_before, ended = now();
    if (began > from + SLACK_MS && ended < until - SLACK_MS) steps.least++, cpu.least += used;
    if (ended > from - SLACK_MS && began < until + SLACK_MS) steps.most++, cpu.most += used;
}

static FRAME void tear_down(void) {
#pragma omp parallel num_threads(5)
    burn(20);
}

static void steps_until(double end) {
    while (now() < end) step();
}

int main(int argc, char **argv) {
    CHECK(argc == 4);
    const char *mode = argv[1];
    from = launch_ms() + 1e3 * atof(argv[2]);
    until = from + 1e3 * atof(argv[3]);
    elapsed = (Bounds){until - (now() > from ? now() : from), until - from};
    if (!strcmp(mode, "one-region")) {
        double opened = 0;
#pragma omp parallel // @one
        {
#pragma omp single
            opened = now();
            while (now() < until + 50) burn(2);
        }
        elapsed.least = until - (opened > from ? opened : from);
    } else if (!strcmp(mode, "asleep")) {
        CHECK(usleep(1e3 * (until + 50 > now() ? until + 50 - now() : 0)) == 0);
    } else if (!strcmp(mode, "controlled")) {
        // Measured until the middle, and asked for again when it is too late.
        steps_until((from + until) / 2);
        double before = now();
        omprun_control(OMPRUN_PAUSE);
        elapsed.least -= before < until ? until - before : 0;
        elapsed.most = now() - from;
        while (now() < until + SLACK_MS) tear_down();
        omprun_control(OMPRUN_START);
    } else {
        steps_until(until + SLACK_MS);
    }
    tear_down();
    printf("%f %f %f %f %f %f\n", steps.least, steps.most, cpu.least, cpu.most, elapsed.least - SLACK_MS,
           elapsed.most + SLACK_MS);
    fflush(stdout);
    if (!strcmp(mode, "killed")) raise(SIGKILL);
}
