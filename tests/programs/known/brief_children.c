// Runs 400 children of 2 ms each, or the program that the argument names once. Prints the seconds for which
// none of them had a CPU.
#include "work.h"
#include <sys/times.h>
#include <sys/wait.h>

static FRAME void convert(void) { FOR_CPU_TIME(2) SPIN(20000); }

int main(int argc, char **argv) {
    if (argc > 2) {
        convert();
        return 0;
    }
    double began = wall_ms();
    burn(100);
    for (int child = 0; child < (argc > 1 ? 1 : 400); child++) {
        if (fork() == 0) _exit(execl(argv[argc - 1], "child", "of", "mine", NULL));
        wait(NULL);
    }
    struct tms used;
    times(&used);
    printf("%f",
           (wall_ms() - began - cpu_ms()) / 1e3 - (double)(used.tms_cutime + used.tms_cstime) / sysconf(_SC_CLK_TCK));
}
