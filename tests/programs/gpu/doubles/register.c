// Stands in for rocprofiler-register. If it sees a tool it needs the SDK, from the loader's paths or from beside
// itself.
#include "work.h"
#include <dlfcn.h>
#include <string.h>

__attribute__((weak)) void rocprofiler_configure(void);

// HIP may register from a constructor.
__attribute__((constructor)) static void look_for_tools(void) {
    if (!rocprofiler_configure && !dlsym(RTLD_DEFAULT, "rocprofiler_configure")) return (void)puts("no tool");
    Dl_info own;
    char path[4096];
    CHECK(dlopen("librocprofiler-register.so.0", RTLD_NOLOAD | RTLD_LAZY) && dladdr(look_for_tools, &own));
    strcpy(strrchr(strcpy(path, own.dli_fname), '/'), "/librocprofiler-sdk.so");
    void *sdk = dlopen("librocprofiler-sdk.so", RTLD_GLOBAL | RTLD_LAZY) ?: dlopen(path, RTLD_GLOBAL | RTLD_LAZY);
    if (!sdk) abort();
    ((void (*)(void))dlsym(sdk, "device_open"))();
    puts("tool");
}
