// Plays a file from hardware/recorder.c back through the stand-in for CUPTI, moved in time so that it starts now.
#include "device.h"
#include "saved.h"

// The word at which every kind of record has its start. Its end follows.
enum { START = 2 };

int main(int count, char **words) {
    static struct saved entries[10000];
    FILE *file = fopen(words[1], "rb");
    CHECK(file);
    struct saved *end = entries + fread(entries, sizeof *entries, 10000, file);
    CHECK(feof(file));
    uint64_t first = UINT64_MAX, last = 0;
    for (struct saved *it = entries; it < end; it++) {
        if (!it->record_bytes || !it->record[START]) continue;
        if (it->record[START] < first) first = it->record[START];
        if (it->record[START + 1] > last) last = it->record[START + 1];
    }
    device_open();
    uint64_t shift = (uint64_t)(clock_ms(CLOCK_REALTIME) * 1e6) - first;
    rest((last - first) / 1e6);
    for (struct saved *it = entries; it < end; it++) {
        if (it->record[START]) it->record[START] += shift, it->record[START + 1] += shift;
        if (it->record_bytes)
            driver_tracer->record(it->record, it->record_bytes, it->name);
        else
            driver_tracer->call(it->name, 0, it->call_id), driver_tracer->call(it->name, 1, it->call_id);
    }
    return 0;
}
