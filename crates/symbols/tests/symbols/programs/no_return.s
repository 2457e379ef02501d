# The call would close a loop if it returned.
.macro function name, callee
.type \name, @function
\name:
  jmp 2f
1:
  call \callee
2:
  dec %ebx
  jz 1b
  ret
.size \name, . - \name
.endm

.text
function calls_abort, abort@PLT
function calls_give_up, give_up
function calls_main, main

.type give_up, @function
give_up:
  call exit@PLT
.size give_up, . - give_up

.globl main
.type main, @function
main:
  xor %eax, %eax
  ret
.size main, . - main

.section .note.GNU-stack, "", @progbits
