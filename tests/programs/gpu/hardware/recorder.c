// Saves a program's launches and raw CUPTI records in the file that SAVE_CUPTI_TO names, for doubles/replay.c.
// The driver loads it through CUDA_INJECTION64_PATH.
#include <cupti.h>
#include <string.h>

#include "../doubles/saved.h"
#include "work.h"

static FILE *file;

static void save(struct saved *entry, const char *name) {
    snprintf(entry->name, sizeof entry->name, "%s", name ? name : "");
    CHECK(fwrite(entry, sizeof *entry, 1, file) == 1);
}

static void on_call(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId function, const void *data) {
    const CUpti_CallbackData *call = data;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || call->callbackSite != CUPTI_API_ENTER) return;
    const char *name = call->functionName;
    if (strstr(name, "Launch") || strstr(name, "Memcpy") || strstr(name, "Memset"))
        save(&(struct saved){.call_id = call->correlationId}, name);
}

static void lend(uint8_t **buffer, size_t *bytes, size_t *most) { *buffer = calloc(1, *bytes = 1 << 20), *most = 0; }

static void take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes, size_t used) {
    CUpti_Activity *next = NULL;
    for (int more = !cuptiActivityGetNextRecord(buffer, used, &next); more;) {
        CUpti_Activity *record = next;
        more = !cuptiActivityGetNextRecord(buffer, used, &next);
        struct saved entry = {.record_bytes = (more ? (uint8_t *)next : buffer + used) - (uint8_t *)record};
        if (entry.record_bytes > sizeof entry.record) entry.record_bytes = sizeof entry.record;
        memcpy(entry.record, record, entry.record_bytes);
        int is_kernel = record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
        save(&entry, is_kernel ? ((CUpti_ActivityKernel9 *)record)->name : NULL);
    }
    free(buffer);
}

static void finish(void) { CHECK(!cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) && !fflush(file)); }

int InitializeInjection(void) {
    CUpti_SubscriberHandle subscriber;
    CHECK((file = fopen(getenv("SAVE_CUPTI_TO"), "wb")));
    CHECK(!cuptiSubscribe(&subscriber, on_call, NULL));
    CHECK(!cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
    CHECK(!cuptiActivityRegisterCallbacks(lend, take));
    CHECK(!cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    CHECK(!cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY) && !cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY2));
    CHECK(!cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET));
    atexit(finish);
    return 1;
}
