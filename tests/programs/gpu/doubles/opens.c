// Opens the library that its argument names, if there is one.
#include "work.h"
#include <dlfcn.h>

int main(int argc, char **argv) { CHECK(argc == 1 || dlopen(argv[1], RTLD_NOW)); }
