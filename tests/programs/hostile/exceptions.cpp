#include "hostile.h"
#include <stdexcept>

static FRAME void raise_from(int depth) {
    std::string cleanup(40, 'x');
    if (depth == 0) throw std::runtime_error(cleanup);
    raise_from(depth - 1);
}

static void throw_and_catch() {
    try {
        raise_from(5);
        CHECK(false);
    } catch (const std::runtime_error &error) {
        CHECK(strlen(error.what()) == 40);
    }
}

int main() { stress_all_threads(throw_and_catch); }
