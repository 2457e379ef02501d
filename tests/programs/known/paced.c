// Each step takes as many microseconds as the argument says, and a quarter of that is in one function. Prints that
// share as its own CPU clock has it, since a busy machine shifts it.
#include "work.h"

static FRAME void quarter(double end) {
    while (wall_ms() < end) SPIN(2000);
}

static FRAME void others(double end) {
    while (wall_ms() < end) SPIN(2000);
}

int main(int argc, char **argv) {
    double step = atof(argv[1]) / 1000, in_quarter = 0, began = cpu_ms();
    for (double time = wall_ms(); cpu_ms() < began + 900; time += step) {
        in_quarter -= cpu_ms();
        quarter(time + step / 4);
        in_quarter += cpu_ms();
        others(time + step);
    }
    printf("%f", in_quarter / (cpu_ms() - began));
}
