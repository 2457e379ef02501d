// Built with -DNAME=the_function.
#include "work.h"

void NAME(void) { FOR_CPU_TIME(60) SPIN(200000); }
