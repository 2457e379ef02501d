#include <stdio.h>

void exported(int value);

__attribute__((noinline)) void __private_copy(int value) { printf("%d\n", value); }
void copy(int value) __attribute__((weak, alias("__private_copy")));

__attribute__((noinline)) static void unexported(int value) {
    printf("%d\n", value);
    printf("%x\n", value);
}

void exported(int value) {
    unexported(value);
    unexported(value + 1);
}
