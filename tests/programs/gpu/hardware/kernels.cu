// Known CUDA work, from serial code, a parallel region and a graph. Prints what the profile must say.
// With an argument it instead times 100 us kernels.
#include <omp.h>

#include "work.h"

#define CUDA(call) CHECK((call) == cudaSuccess)

__global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

static double event_microseconds;

// The first kernel keeps the stream busy, so that the events enclose no launch latency.
static void timed(long long cycles, int count) {
    cudaEvent_t start, end;
    float milliseconds;
    CUDA(cudaEventCreate(&start));
    CUDA(cudaEventCreate(&end));
    spin<<<1, 32>>>(cycles);
    CUDA(cudaEventRecord(start));
    for (int turn = 1; turn < count; turn++) spin<<<1, 32>>>(cycles);
    CUDA(cudaEventRecord(end));
    CUDA(cudaEventSynchronize(end));
    CUDA(cudaEventElapsedTime(&milliseconds, start, end));
    event_microseconds = milliseconds * 1e3 * count / (count - 1);
}

static void measure_overhead(void) {
    timed(1000000, 200);
    long long cycles = 1000000 * 100 / (event_microseconds / 200);
    double start = wall_ms();
    for (int turn = 0; turn < 20000; turn++) spin<<<1, 32>>>(cycles);
    CUDA(cudaDeviceSynchronize());
    printf("%.3f\n", wall_ms() - start);
}

static FRAME void from_threads(void) {
#pragma omp parallel num_threads(4)
    {
        CHECK(omp_get_num_threads() == 4);
        for (int turn = 0; turn < 10; turn++) spin<<<1, 32, 0, cudaStreamPerThread>>>(0);
        CUDA(cudaStreamSynchronize(cudaStreamPerThread));
    }
}

static FRAME void from_graph(void) {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    CUDA(cudaStreamCreate(&stream));
    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int node = 0; node < 3; node++) spin<<<1, 32, 0, stream>>>(0);
    CUDA(cudaStreamEndCapture(stream, &graph));
    CUDA(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
    for (int turn = 0; turn < 5; turn++) CUDA(cudaGraphLaunch(runnable, stream));
    CUDA(cudaStreamSynchronize(stream));
}

int main(int count, char **) {
    if (count > 1) return measure_overhead(), 0;
    static char host[3 << 20];
    char *device;
    CUDA(cudaMalloc(&device, sizeof host));
    CUDA(cudaMemset(device, 0, sizeof host));
    CUDA(cudaMemcpy(device, host, 3 << 20, cudaMemcpyHostToDevice));
    from_threads();
    from_graph();
    // These dwarf the other kernels' time.
    timed(4000000, 50);
    CUDA(cudaMemcpy(host, device, 1 << 20, cudaMemcpyDeviceToHost));
    printf("kernel-count %d\ncopyin-bytes %d\ncopyout-bytes %d\n", 40 + 15 + 50, 3 << 20, 1 << 20);
    printf("kernel-time %.0f\nkernel-count 40 <omp parallel>\nkernel-count 15 from_graph\n", event_microseconds);
}
