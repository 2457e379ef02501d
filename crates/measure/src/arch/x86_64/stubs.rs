//! Entry code that lets Rust see a call whole, change it, and pass it on without leaving a frame.

use omprun_sys::stack::CallFrame;

const REGISTER_ARGUMENTS: usize = 6;

/// A call with integer arguments, as [`intercepted`] lays it out just below the caller's stack arguments.
#[repr(C)]
pub struct Call {
    pub arguments: [usize; REGISTER_ARGUMENTS],
    /// On entry, a variadic call's count of vector registers.
    pub result: usize,
    frame_pointer: u64,
    _alignment: usize,
    return_address: u64,
    on_this_thread: core::marker::PhantomData<*const ()>,
}

/// What a handler wants done with its [`Call`]: an address to jump to, or nothing more.
#[repr(transparent)]
pub struct Next(usize);

impl Next {
    pub const RETURN: Self = Self(0);

    /// The target must be a function that may be called with the arguments as they are now.
    pub unsafe fn jump(target: usize) -> Self {
        Self(target)
    }
}

impl Call {
    #[inline(always)]
    pub fn return_address(&self) -> u64 {
        self.return_address
    }

    /// The caller's stack pointer, which is the CFA of the function that it called.
    #[inline(always)]
    pub fn cfa(&self) -> u64 {
        (core::ptr::from_ref(self).expose_provenance() + size_of::<Self>()) as u64
    }

    #[inline(always)]
    pub fn caller(&self) -> CallFrame {
        // SAFETY: only the entry code makes a `Call`, on the stack just below the caller's frame.
        unsafe { CallFrame::new(self.return_address, self.cfa(), self.frame_pointer) }
    }

    /// An argument from a register or the stack. The call must have that many.
    pub unsafe fn argument(&self, position: usize) -> usize {
        self.arguments.get(position).copied().unwrap_or_else(|| {
            let stack = core::ptr::with_exposed_provenance::<usize>(self.cfa() as usize);
            // SAFETY: the caller pushed it there.
            unsafe { stack.add(position - REGISTER_ARGUMENTS).read_volatile() }
        })
    }

    /// Makes the call to `target`, which must take at most `count` integer arguments, and no more than 12.
    #[inline(always)]
    pub unsafe fn forward(&mut self, target: usize, count: usize) {
        type Word = usize;
        type Function = unsafe extern "C" fn(Word, Word, Word, Word, Word, Word, ...) -> Word;
        let [a, b, c, d, e, f] = self.arguments;
        // SAFETY: a callee ignores arguments past its own, and the caller vouches for the rest.
        self.result = unsafe {
            let target = core::mem::transmute::<usize, Function>(target);
            if count <= REGISTER_ARGUMENTS {
                target(a, b, c, d, e, f)
            } else {
                let at = |position| if position < count { self.argument(position) } else { 0 };
                target(a, b, c, d, e, f, at(6), at(7), at(8), at(9), at(10), at(11))
            }
        };
    }
}

/// The body of a naked function that hands its call to `unsafe extern "C" fn(&mut Call, &Data) -> Next`. The data is
/// this static, or else what [`diverted`] passes. A variadic call's arguments may be in vector registers too.
macro_rules! intercepted {
    ($handler:path $(, $data:path)? $(; keeping_vectors: $keeps:expr)?) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            "sub rsp, 72 + 128 * {keeps}",
            ".cfi_adjust_cfa_offset 72 + 128 * {keeps}",
            ".if {keeps}",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "movaps [rsp + 16 * \\n], xmm\\n",
            ".endr",
            ".endif",
            "lea r10, [rsp + 128 * {keeps}]",
            "mov [r10], rdi; mov [r10 + 8], rsi; mov [r10 + 16], rdx; mov [r10 + 24], rcx",
            "mov [r10 + 32], r8; mov [r10 + 40], r9; mov [r10 + 48], rax; mov [r10 + 56], rbp",
            "mov rdi, r10",
            $(concat!("lea r11, [rip + {data}] # ", stringify!($data)),)?
            "mov rsi, r11",
            "call {handler}",
            ".if {keeps}",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "movaps xmm\\n, [rsp + 16 * \\n]",
            ".endr",
            ".endif",
            "mov r11, rax",
            "lea r10, [rsp + 128 * {keeps}]",
            "mov rax, [r10 + 48]",
            "test r11, r11",
            "jz 2f",
            "mov rdi, [r10]; mov rsi, [r10 + 8]; mov rdx, [r10 + 16]; mov rcx, [r10 + 24]",
            "mov r8, [r10 + 32]; mov r9, [r10 + 40]",
            "add rsp, 72 + 128 * {keeps}",
            ".cfi_adjust_cfa_offset -(72 + 128 * {keeps})",
            "jmp r11",
            ".cfi_adjust_cfa_offset 72 + 128 * {keeps}",
            "2: add rsp, 72 + 128 * {keeps}",
            ".cfi_adjust_cfa_offset -(72 + 128 * {keeps})",
            "ret",
            ".cfi_endproc",
            handler = sym $handler,
            keeps = const 0 $(+ $keeps as u8)?,
            $(data = sym $data,)?
        )
    };
}
pub(crate) use intercepted;

/// Where a [`framed`] function was called from. It takes the place of two arguments.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Frame {
    cfa: *const u64,
    frame_pointer: u64,
}

impl Frame {
    /// The caller's stack pointer.
    #[inline(always)]
    pub fn cfa(self) -> u64 {
        self.cfa.addr() as u64
    }

    /// The call must not have returned.
    #[inline(always)]
    pub unsafe fn caller(self) -> CallFrame {
        // SAFETY: only the entry code makes a `Frame`, and the call has left its return address below the CFA.
        unsafe { CallFrame::new(self.cfa.sub(1).read(), self.cfa(), self.frame_pointer) }
    }
}

/// The body of a naked function that jumps to this one with a [`Frame`] in place of the argument at this position and the
/// next.
macro_rules! framed {
    ($handler:path, 0) => { framed!($handler, "rdi", "rsi") };
    ($handler:path, 2) => { framed!($handler, "rdx", "rcx") };
    ($handler:path, 3) => { framed!($handler, "rcx", "r8") };
    ($handler:path, $first:literal, $second:literal) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            concat!("lea ", $first, ", [rsp + 8]; mov ", $second, ", rbp; jmp {}"),
            ".cfi_endproc",
            sym $handler,
        )
    };
}
pub(crate) use framed;

/// The body of a naked function that comes after [`diverted`]. It passes its sixth argument and its return address to
/// this function, and then jumps to the address in the static's third word.
macro_rules! diverted_after_noting {
    ($note:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            ".irp register, rdi, rsi, rdx, rcx, r8, r9, r11",
            "push \\register",
            ".cfi_adjust_cfa_offset 8",
            ".endr",
            "mov rdi, r9; mov rsi, [rsp + 56]",
            "call {}",
            ".irp register, r11, r9, r8, rcx, rdx, rsi, rdi",
            "pop \\register",
            ".cfi_adjust_cfa_offset -8",
            ".endr",
            "jmp [r11 + 16]",
            ".cfi_endproc",
            sym $note,
        )
    };
}
pub(crate) use diverted_after_noting;

/// The body of a naked function that jumps to the address in the first word of this static, and passes the static on
/// if that is an [`intercepted`] function.
macro_rules! diverted {
    ($data:path) => {
        core::arch::naked_asm!(".cfi_startproc", "lea r11, [rip + {}]", "jmp [r11]", ".cfi_endproc", sym $data)
    };
}
pub(crate) use diverted;

/// The body of a naked function that comes after [`diverted`]. It jumps to the address in the static's third word if the
/// first argument is null or has any of these bits in its second 32, and otherwise to that in the second word.
macro_rules! diverted_by_flags {
    ($bits:expr) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            "test rdi, rdi",
            "jz 2f",
            "test dword ptr [rdi + 4], {}",
            "jz 3f",
            "2: jmp [r11 + 16]",
            "3: jmp [r11 + 8]",
            ".cfi_endproc",
            const $bits,
        )
    };
}
pub(crate) use diverted_by_flags;

/// The body of a naked function that comes after [`diverted`], and whose argument is a lock. It jumps to the address in
/// the static's second word if the lock is taken.
///
/// To find out, it calls the function in the fourth word, and returns if that gives 0. Without one, while the flag is
/// false, or if the lock has one of the bits `unless` at that offset, it tests the lock's first 32 bits against `$taken`,
/// and jumps to the third word's address if none is set.
macro_rules! diverted_unless_free {
    ($taken:expr, try_if: $flag:path, unless: $offset:expr, $bits:expr) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            // The line is then still ours when the callee writes it.
            "prefetchw [rdi]",
            "mov rax, [r11 + 24]",
            "test rax, rax",
            "jz 3f",
            "cmp byte ptr [rip + {flag}], 0",
            "je 3f",
            "test dword ptr [rdi + {offset}], {bits}",
            "jnz 3f",
            "push rdi",
            ".cfi_adjust_cfa_offset 8",
            "push r11",
            ".cfi_adjust_cfa_offset 8",
            "push rax",
            ".cfi_adjust_cfa_offset 8",
            "call rax",
            "pop rcx",
            ".cfi_adjust_cfa_offset -8",
            "pop r11",
            ".cfi_adjust_cfa_offset -8",
            "pop rdi",
            ".cfi_adjust_cfa_offset -8",
            "test eax, eax",
            "jnz 2f",
            "ret",
            "3: test dword ptr [rdi], {taken}",
            "jnz 2f",
            "jmp [r11 + 16]",
            "2: jmp [r11 + 8]",
            ".cfi_endproc",
            flag = sym $flag,
            offset = const $offset,
            bits = const $bits,
            taken = const $taken as i32,
        )
    };
}
pub(crate) use diverted_unless_free;

pub const THUNKS: usize = 16384;
pub const THUNK_BYTES: usize = 10;

/// Defines `thunk(index)`: the address of a function of one argument that calls `$target` with `index` as a second.
macro_rules! thunks {
    ($target:path) => {
        core::arch::global_asm!(
            ".text",
            ".globl omprun_thunks",
            ".hidden omprun_thunks",
            ".type omprun_thunks, @function",
            "omprun_thunks:",
            ".cfi_startproc",
            ".set .Lthunk, 0",
            ".rept {count}",
            // Spelled as bytes, so that the assembler cannot shorten them: mov esi, index; jmp target.
            ".byte 0xbe",
            ".long .Lthunk",
            ".byte 0xe9",
            ".long 2f - . - 4",
            ".set .Lthunk, .Lthunk + 1",
            ".endr",
            "2: jmp {target}",
            ".cfi_endproc",
            ".size omprun_thunks, . - omprun_thunks",
            count = const $crate::arch::THUNKS,
            target = sym $target,
        );

        fn thunk(index: usize) -> usize {
            unsafe extern "C" {
                fn omprun_thunks();
            }
            omprun_thunks as *const () as usize + index * $crate::arch::THUNK_BYTES
        }
    };
}
pub(crate) use thunks;

/// Machine code that calls its third argument with the first two: `endbr64; push rax; call rdx; pop rcx; ret`.
pub const CALL_THIRD_ARGUMENT: [u8; 9] = [0xf3, 0x0f, 0x1e, 0xfa, 0x50, 0xff, 0xd2, 0x59, 0xc3];

pub const DETOURS: usize = 4096;

/// Defines `detour(index)`: the address of code that does what [`diverted`] does, with what `$table[index]` points to.
macro_rules! detours {
    ($table:path) => {
        core::arch::global_asm!(
            ".text",
            ".globl omprun_detours",
            ".hidden omprun_detours",
            ".type omprun_detours, @function",
            "omprun_detours:",
            ".cfi_startproc",
            ".set .Ldetour, 0",
            ".rept {count}",
            // mov r11, [rip + table + 8 * index]; jmp [r11]
            ".byte 0x4c, 0x8b, 0x1d",
            ".long {table} + 8 * .Ldetour - . - 4",
            ".byte 0x41, 0xff, 0x23",
            ".set .Ldetour, .Ldetour + 1",
            ".endr",
            ".cfi_endproc",
            ".size omprun_detours, . - omprun_detours",
            count = const $crate::arch::DETOURS,
            table = sym $table,
        );

        fn detour(index: usize) -> usize {
            const BYTES: usize = 10;
            unsafe extern "C" {
                fn omprun_detours();
            }
            omprun_detours as *const () as usize + index * BYTES
        }
    };
}
pub(crate) use detours;

/// The relocations that fill in a GOT entry: at once, and perhaps only at the first call.
pub const ADDRESS_RELOCATION: u32 = 6;
pub const CALL_RELOCATION: u32 = 7;

/// How the C library's start files end every module's `_init`: `call rax; add rsp, 8; ret`.
pub const END_OF_INIT: [u8; 7] = [0xff, 0xd0, 0x48, 0x83, 0xc4, 0x08, 0xc3];

/// Calls `function` with three arguments, by the code at `place`, which must be [`END_OF_INIT`].
#[unsafe(naked)]
pub unsafe extern "C" fn call_from(first: usize, second: usize, third: usize, function: usize, place: usize) -> usize {
    core::arch::naked_asm!(
        ".cfi_startproc",
        "mov rax, rcx",
        "sub rsp, 8",
        ".cfi_adjust_cfa_offset 8",
        "jmp r8",
        ".cfi_endproc"
    )
}
