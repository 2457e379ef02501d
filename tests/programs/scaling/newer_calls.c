// Calls that Clang 19 makes and an older libomp lacks.
void __kmpc_omp_wait_deps(void *place, int thread, int count, void *list, int other_count, void *other_list);

void __kmpc_dispatch_deinit(void) {}

void __kmpc_omp_taskwait_deps_51(void *place, int thread, int count, void *list, int other_count, void *other_list) {
    __kmpc_omp_wait_deps(place, thread, count, list, other_count, other_list);
}
