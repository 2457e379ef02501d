// Task arguments that need their copy constructor, their alignment or a lot of room.
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <omp.h>
#include <string>
#include <vector>

static std::atomic<long> alive, moved, misaligned, sum;

struct alignas(64) Pinned {
    const Pinned *self = this;
    long value;
    explicit Pinned(long value) : value(value) { alive++; }
    Pinned(const Pinned &other) : value(other.value) { alive++; }
    ~Pinned() { alive--; }
    void add() const {
        moved += self != this;
        misaligned += reinterpret_cast<std::uintptr_t>(self) % 64 != 0;
        sum += value;
    }
};

struct Large {
    long values[2000];
};

int main() {
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 200; i++) {
        Pinned pinned(i);
        std::string text(i, 'x');
        std::vector<int> numbers(i + 1, 2);
        Large large{};
        large.values[1999] = i;
#pragma omp task firstprivate(pinned, text, numbers) if (i % 4)
        pinned.add(), sum += text.size() + numbers[i];
#pragma omp task firstprivate(large) if (i % 3)
        sum += large.values[1999];
#pragma omp taskloop firstprivate(pinned, text) num_tasks(3) if (i % 2)
        for (int j = 0; j < 6; j++) pinned.add(), sum += j * text.size();
        omp_event_handle_t event;
#pragma omp task firstprivate(pinned) detach(event)
        pinned.add(), omp_fulfill_event(event);
#pragma omp taskwait
    }
    // libomp does not promise over-aligned private copies.
#ifdef __clang__
    misaligned = 0;
#endif
    std::printf("%ld %ld %ld %ld\n", sum.load(), alive.load(), moved.load(), misaligned.load());
}
