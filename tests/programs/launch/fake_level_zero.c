// A test double of libze_loader.so.1 with one GPU. It writes at the offsets that the structures have in ze_api.h.
#include <stdint.h>
#include <string.h>

enum { WRONG_STRUCTURE = 0x78000004 };

#define PUT(type, structure, offset, ...)                                                                              \
    memcpy((char *)(structure) + (offset), (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

static int one_handle(uint32_t *count, void **handles) {
    if (handles) handles[0] = "handle";
    return *count = 1, 0;
}

int zeInit(uint32_t flags) { return 0; }
int zeDriverGet(uint32_t *count, void **drivers) { return one_handle(count, drivers); }
int zeDeviceGet(void *driver, uint32_t *count, void **devices) { return one_handle(count, devices); }

int zeDriverGetProperties(void *driver, uint32_t *properties) {
    PUT(uint32_t, properties, 32, 1 << 24 | 3 << 16 | 29735);
    return *properties == 1 ? 0 : WRONG_STRUCTURE;
}

int zeDeviceGetProperties(void *device, uint32_t *properties) {
    PUT(uint32_t, properties, 16, 1);            // type
    PUT(uint32_t, properties, 36, 1550);         // coreClockRate
    PUT(uint32_t, properties, 60, 16, 8, 56, 2); // physicalEUSimdWidth to numSlices
    strcpy((char *)properties + 112, "Double Max");
    return *properties == 3 ? 0 : WRONG_STRUCTURE;
}

int zeDeviceGetComputeProperties(void *device, uint32_t *properties) {
    PUT(uint32_t, properties, 16, 1024, 1024, 512, 256, 7, 8, 9, 131072, 2, 16, 32, 99);
    return *properties == 4 ? 0 : WRONG_STRUCTURE;
}

int zeDeviceGetMemoryProperties(void *device, uint32_t *count, char (*memories)[296]) {
    for (int memory = 0; memories && memory < 2; memory++) {
        if (memories[memory][0] != 7) return WRONG_STRUCTURE;
        PUT(uint32_t, memories[memory], 20, 3200);
        PUT(uint64_t, memories[memory], 32, 64ul << 30);
    }
    return *count = 2, 0;
}
