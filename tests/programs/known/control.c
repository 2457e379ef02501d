// Measures only some of its phases: through omp_control_tool if STANDARD is defined, else through omprun.h.
#include "work.h"

#ifdef STANDARD
#include <omp.h>
#define CONTROL(standard, ours) omp_control_tool(standard, 0, NULL)
#else
#include <omprun.h>
#define CONTROL(standard, ours) omprun_control(ours)
#endif

static FRAME void phase(void) {
#pragma omp parallel // @phase
    burn(50);
}

static FRAME void set_up(void) { phase(); }

static FRAME void solve(void) { phase(); }

static FRAME void checkpoint(void) { phase(); }

static FRAME void resume(void) { phase(); }

static FRAME void tear_down(void) { phase(); }

int main(void) {
    set_up();
    CONTROL(omp_control_tool_start, OMPRUN_START);
    solve();
    CONTROL(omp_control_tool_pause, OMPRUN_PAUSE);
    CONTROL(omp_control_tool_flush, OMPRUN_FLUSH);
    checkpoint();
    CONTROL(omp_control_tool_start, OMPRUN_START);
    resume();
    CONTROL(omp_control_tool_end, OMPRUN_END);
    CONTROL(omp_control_tool_start, OMPRUN_START);
    tear_down();
    puts("done");
}
