// One thread waits for a std::mutex, and then to read under a std::shared_mutex.
#include "work.h"
#include <mutex>
#include <omp.h>
#include <shared_mutex>

static std::mutex queue;
static std::shared_mutex table;

int main() {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        queue.lock();
        table.lock();
#pragma omp barrier
        burn(200);
        queue.unlock();
        burn(200);
        table.unlock();
    } else {
#pragma omp barrier
        std::lock_guard<std::mutex> guard(queue);           // @mutex
        std::shared_lock<std::shared_mutex> reading(table); // @shared
    }
}
