// Empties its output files long before it fills them: one in a constructor, and one in main.
#include <fstream>
#include <iostream>

static std::ofstream log_file("log.txt");

int main() {
    std::ofstream result("result.txt");
    int threads = 0;
#pragma omp parallel reduction(+ : threads)
    threads++;
    log_file << "whole\n";
    result << "whole\n";
    std::cout << "finished on " << threads << " threads\n";
}
