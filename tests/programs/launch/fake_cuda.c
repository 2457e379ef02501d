// A test double of libcuda.so.1 with two devices. FAKE_CUDA makes cuInit fail ("old") or crash ("crash").
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

enum { INVALID_VALUE = 1, SYSTEM_DRIVER_MISMATCH = 803, FIRST_HANDLE = 70 };

int cuInit(unsigned flags) {
    const char *fault = getenv("FAKE_CUDA");
    puts("a driver that chats");
    fflush(stdout);
    if (fault && !strcmp(fault, "crash")) {
        prctl(PR_SET_DUMPABLE, 0);
        raise(SIGSEGV);
    }
    return fault ? SYSTEM_DRIVER_MISMATCH : 0;
}

int cuDriverGetVersion(int *version) { return *version = 12080, 0; }
int cuDeviceGetCount(int *count) { return *count = 2, 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = FIRST_HANDLE + ordinal, 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { return *bytes = 80ul << 30, 0; }

int cuDeviceGetName(char *name, int room, int device) {
    snprintf(name, room, "Double %d\033[2J", device);
    return 0;
}

// The second device has no memory clock to report.
int cuDeviceGetAttribute(int *value, int attribute, int device) {
    static const int values[] = {[1] = 1024, 1024,           512,      64,        2147483647,
                                 65535,      65534,          49152,    [10] = 32, [13] = 1980000,
                                 [16] = 132, [36] = 2619000, [75] = 9, 0};
    if (attribute > 76 || (attribute == 36 && device != FIRST_HANDLE)) return INVALID_VALUE;
    return *value = values[attribute], 0;
}
