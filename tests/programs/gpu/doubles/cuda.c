// Stands in for NVIDIA's driver.
#include <dlfcn.h>

#include "device.h"

const struct tracer *driver_tracer;
static _Atomic uint32_t next_id = 1;

void device_open(void) {
    const char *path = getenv("CUDA_INJECTION64_PATH");
    if (!path) return;
    int (*inject)(void) = dlsym(dlopen(path, RTLD_NOW), "InitializeInjection");
    CHECK(inject && inject() == 1 && !dlerror());
}

void device_set_next_id(uint32_t id) { next_id = id; }

void device_submit(const struct work *work, int count) {
    static const char *const functions[] = {
        [KERNEL] = "cuLaunchKernel",     [COPY_IN] = "cuMemcpyHtoDAsync_v2",   [COPY_OUT] = "cuMemcpyDtoH_v2",
        [COPY_WITHIN] = "cuMemcpyAsync", [COPY_BETWEEN] = "cuMemcpyPeerAsync", [FILL] = "cuMemsetD8_v2"};
    if (!driver_tracer) return;
    const char *function = count > 1 ? "cuGraphLaunch" : functions[work->what];
    uint32_t id = next_id++;
    if (work->fault != UNANNOUNCED) driver_tracer->call(function, 0, id);
    for (int part = 0; part < count; part++) driver_tracer->work(&work[part], id, count > 1);
    if (work->fault != UNANNOUNCED) driver_tracer->call(function, 1, id);
}

void device_wait(double milliseconds) {
    uint32_t id = next_id++;
    if (driver_tracer) driver_tracer->call("cuCtxSynchronize", 0, id);
    rest(milliseconds);
    if (driver_tracer) driver_tracer->call("cuCtxSynchronize", 1, id);
}
