// A kernel in OpenBLAS's style: it has no unwind table, and keeps the old stack pointer in rbx.
#include "work.h"

void kernel(void);
__asm__(".text\n.type kernel, @function\nkernel:\n"
        "sub $24, %rsp\nmov %rbx, (%rsp)\nmov %rbp, 8(%rsp)\n"
        "mov %rsp, %rbx\nsub $0x7080, %rsp\nand $-4096, %rsp\n"
        "mov $400000, %ebp\n1: dec %ebp\njnz 1b\n"
        "mov %rbx, %rsp\nmov (%rsp), %rbx\nmov 8(%rsp), %rbp\nadd $24, %rsp\nret\n"
        ".size kernel, .-kernel\n");

static FRAME void multiply(double milliseconds) { FOR_CPU_TIME(milliseconds) kernel(); }

int main(void) {
    multiply(100);
#pragma omp parallel for // @team
    for (int i = 0; i < 4; i++) multiply(50);
}
