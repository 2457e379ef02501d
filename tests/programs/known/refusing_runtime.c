// A test double for a runtime that refuses callbacks. Linked into a program, it is the tool that libomp finds. It
// starts the next tool, and stands between that tool and ompt_set_callback. REFUSE lists the callbacks to refuse.
#include <dlfcn.h>
#include <omp-tools.h>
#include <stdlib.h>
#include <string.h>

static ompt_start_tool_result_t *tool;
static ompt_function_lookup_t runtime_lookup;

static ompt_set_result_t set_callback(ompt_callbacks_t event, ompt_callback_t callback) {
    for (char *rest = getenv("REFUSE"); *rest;)
        if (strtol(rest, &rest, 10) == event) return ompt_set_never;
    return ((ompt_set_callback_t)runtime_lookup("ompt_set_callback"))(event, callback);
}

static ompt_interface_fn_t lookup(const char *name) {
    return strcmp(name, "ompt_set_callback") ? runtime_lookup(name) : (ompt_interface_fn_t)set_callback;
}

static int initialize(ompt_function_lookup_t real_lookup, int device, ompt_data_t *data) {
    runtime_lookup = real_lookup;
    return tool->initialize(lookup, device, &tool->tool_data);
}

static void finalize(ompt_data_t *data) { tool->finalize(&tool->tool_data); }

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
    static ompt_start_tool_result_t shim = {initialize, finalize};
    tool = ((__typeof__(ompt_start_tool) *)dlsym(RTLD_NEXT, "ompt_start_tool"))(version, runtime);
    return tool ? &shim : NULL;
}
