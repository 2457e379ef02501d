// An entry in a file of saved CUPTI activity. The file is just these, in the order in which CUPTI gave them.
#pragma once

#include <stdint.h>

struct saved {
    // 0 for the entry into a driver function.
    uint32_t record_bytes;
    uint32_t call_id;
    // The driver function's or the kernel's.
    char name[120];
    // As it was in CUPTI's buffer.
    uint64_t record[40];
};
