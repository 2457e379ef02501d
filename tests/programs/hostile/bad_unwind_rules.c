// Functions whose unwind rules are missing, point at nothing, or lead in a circle.
#include "hostile.h"

#define SPINNING "mov $5000, %ecx\n1: dec %ecx\njnz 1b\n"
#define FUNCTION(name, body)                                                                                           \
    void name(void);                                                                                                   \
    __asm__(".text\n.type " #name ", @function\n" #name ":\n" body "ret\n.size " #name ", .-" #name "\n");

// Its way out cannot be read from the code either.
FUNCTION(no_rules, "push %rbp\nlea 2f(%rip), %rbp\n" SPINNING "jmp *%rbp\n2: pop %rbp\n")
FUNCTION(null_frame, ".cfi_startproc\nxor %eax, %eax\n.cfi_def_cfa %rax, 8\n" SPINNING ".cfi_endproc\n")
FUNCTION(distant_frame, ".cfi_startproc\n.cfi_def_cfa_offset 0x70000000\n" SPINNING ".cfi_endproc\n")
FUNCTION(wrong_slot, ".cfi_startproc\npush $0x1234\n" SPINNING "pop %rax\n.cfi_endproc\n")
FUNCTION(own_caller, ".cfi_startproc\n.cfi_def_cfa_offset 0\n.cfi_same_value %rip\n" SPINNING ".cfi_endproc\n")
// DW_CFA_def_cfa_expression, whose DW_OP_skip jumps to itself.
FUNCTION(endless_rule, ".cfi_startproc\n.cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff\n" SPINNING ".cfi_endproc\n")

static void call_each(void) { no_rules(), null_frame(), distant_frame(), wrong_slot(), own_caller(), endless_rule(); }

int main(void) { stress_all_threads(call_each); }
