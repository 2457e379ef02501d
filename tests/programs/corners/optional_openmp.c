// Has no OpenMP runtime, and uses one if it seems to be there.
#include <dlfcn.h>

int main(void) {
    void (*set_lock)(int *) = dlsym(RTLD_DEFAULT, "omp_set_lock");
    if (set_lock) set_lock(&(int){0});
}
