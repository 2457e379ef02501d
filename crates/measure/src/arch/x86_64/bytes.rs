//! The C functions that compiled code calls behind our back. The loader would bind them to a sanitizer's, which is not ready
//! when we start, cannot be entered from a signal handler, and would take our memory for the program's.

macro_rules! hidden_function {
    ($name:literal: $($line:literal),+) => {
        core::arch::global_asm!(
            concat!(".pushsection .text.", $name, ",\"ax\",@progbits"),
            concat!(".globl ", $name),
            concat!(".hidden ", $name),
            concat!(".type ", $name, ",@function"),
            concat!($name, ": .cfi_startproc"),
            $($line,)+
            ".cfi_endproc",
            concat!(".size ", $name, ",.-", $name),
            ".popsection",
        );
    };
}

hidden_function!("memcpy": "mov rax, rdi; mov rcx, rdx; rep movsb; ret");
hidden_function!("memset": "mov r8, rdi; mov eax, esi; mov rcx, rdx; rep stosb; mov rax, r8; ret");
hidden_function!("memmove":
    "mov rax, rdi; sub rax, rsi; cmp rax, rdx; jae memcpy",
    "2: mov al, [rsi + rdx - 1]; mov [rdi + rdx - 1], al; dec rdx; jnz 2b",
    "mov rax, rdi; ret"
);
hidden_function!("bcmp":
    "xor eax, eax; test rdx, rdx; jz 3f",
    "2: mov al, [rdi + rdx - 1]; xor al, [rsi + rdx - 1]; jnz 3f; dec rdx; jnz 2b",
    "3: ret"
);
hidden_function!("strlen": "mov rax, -1", "2: inc rax; cmp byte ptr [rdi + rax], 0; jne 2b", "ret");
