// Prints the names of its variables, and the values that the loader reads.
#include "hostile.h"

int main(int argc, char **argv, char **inherited) {
    for (char **variable = inherited; *variable; variable++)
        printf("%.*s\n", (int)strcspn(*variable, strncmp(*variable, "LD_", 3) ? "=" : ""), *variable);
    CHECK(inherited == environ);
    stress_all_threads(compute);
}
