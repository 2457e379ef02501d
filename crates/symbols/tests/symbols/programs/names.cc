#include <cstdio>
#include <vector>

#define WORK std::printf("%d\n", __LINE__), std::printf("%d\n", -__LINE__)

namespace {
inline void hidden(int) { WORK; }
} // namespace

namespace ns {
template <class T> struct Box {
  Box() { WORK; }
  ~Box() { WORK; }
  void put(T) { WORK; }
  void operator()(int) { WORK; }
  template <class U> bool operator<(U) { return WORK; }
};
static void local(double) { WORK; }
} // namespace ns

template <class F> void visit(F function) {
  function(1);
  WORK;
}

static void solve(int count) {
  auto first = [&](int) { WORK; }; // declares first
  auto second = [&](auto) {
    WORK;
#pragma omp parallel
    WORK;
  };
  visit(first);
  visit(second);
  struct Item {};
  ns::Box<Item> box;
  box.put(Item());
  box(1);
  (void)(box < 1);
  hidden(1);
  ns::local(2);
  std::vector<int> values;
  for (int i = 0; i < count; i++)
    values.push_back(i);
  std::printf("%p\n", (void *)values.data());
}

int main(int count, char **) { solve(count); }
