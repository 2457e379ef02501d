#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **paths) {
    if (count != 3) return 2;
    int (*run)(void (*)(void)) = (int (*)(void (*)(void)))dlsym(dlopen(paths[1], RTLD_NOW), "run");
    printf("%d\n", run((void (*)(void))dlsym(dlopen(paths[2], RTLD_NOW), "count")));
}
