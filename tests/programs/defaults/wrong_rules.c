// Runs where its unwind table takes a word of its data for the return address.
#include <time.h>

void hold_secret(void);
__asm__(".text\n.type hold_secret, @function\nhold_secret:\n.cfi_startproc\n"
        "movabs $0x2a2a2a2a2a2a, %rax\npush %rax\nmov $1000000, %ecx\n1: dec %ecx\njnz 1b\npop %rax\nret\n"
        ".cfi_endproc\n.size hold_secret, .-hold_secret\n");

int main(void) {
    while (clock() < CLOCKS_PER_SEC / 5) hold_secret();
}
