// Sends itself the signal of omprun's CPU timer from 32 frames deep, and prints the median nanoseconds that one takes.
// With an argument it handles the signal itself, and only reads the thread's CPU clock.
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "work.h"

// The rest are syscall, send, main and the three that start the program.
enum { SIGNALS = 20000, DESCENT = 32 - 6 };
static double times[SIGNALS];

static void read_clock(int signal) { cpu_ms(); }

static FRAME void send(void) {
    siginfo_t info = {.si_signo = SIGURG, .si_code = SI_TIMER};
    memcpy(&info.si_value, "omprunCP", sizeof info.si_value);
    pid_t self = getpid();
    for (int i = 0; i < SIGNALS; i++) {
        double start = wall_ms();
        CHECK(syscall(SYS_rt_tgsigqueueinfo, self, self, SIGURG, &info) == 0);
        times[i] = wall_ms() - start;
        // The library rests for as long as a sample took.
        while (wall_ms() < start + 2 * times[i]) SPIN(10);
    }
}

static FRAME void descend(int left) {
    left > 1 ? descend(left - 1) : send();
    SPIN(1);
}

static int compare(const void *a, const void *b) {
    return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

int main(int count, char **arguments) {
    if (count > 1) signal(SIGURG, read_clock);
    descend(DESCENT);
    qsort(times, SIGNALS, sizeof *times, compare);
    printf("%.0f\n", times[SIGNALS / 2] * 1e6);
}
