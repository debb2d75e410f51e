	.file	"changing.c"
	.text
	.p2align 4
	.globl	seldom
	.type	seldom, @function
seldom:
.LFB11:
	.cfi_startproc
	leaq	(%rdi,%rdi,8), %rax
	movq	sink(%rip), %rdx
	leaq	(%rdi,%rax,2), %rax
	leaq	(%rdi,%rax,4), %rax
	addq	%rdx, %rax
	movq	%rax, sink(%rip)
	ret
	.cfi_endproc
.LFE11:
	.size	seldom, .-seldom
	.p2align 4
	.globl	often
	.type	often, @function
often:
.LFB12:
	.cfi_startproc
	movq	sink(%rip), %rax
	addq	$1234, %rdi
	xorq	%rax, %rdi
	movq	%rdi, sink(%rip)
	ret
	.cfi_endproc
.LFE12:
	.size	often, .-often
	.section	.rodata.str1.1,"aMS",@progbits,1
.LC0:
	.string	"an odd digest"
	.text
	.p2align 4
	.type	digest, @function
digest:
.LFB13:
	.cfi_startproc
	pushq	%rbx
	.cfi_def_cfa_offset 16
	.cfi_offset 3, -16
	movq	%rdi, %rbx
	cmpl	$1, %esi
	je	.L15
.L5:
	movabsq	$5270498306774157605, %rsi
	movl	$5, %ecx
	jmp	.L8
	.p2align 4,,10
	.p2align 3
.L6:
	addq	$8191, %rbx
	subl	$1, %ecx
	je	.L16
.L8:
	movq	%rbx, %rax
	imulq	%rsi
	movq	%rbx, %rax
	sarq	$63, %rax
	sarq	%rdx
	subq	%rax, %rdx
	leaq	0(,%rdx,8), %rax
	subq	%rdx, %rax
	movq	%rbx, %rdx
	subq	%rax, %rdx
	cmpq	$3, %rdx
	jne	.L6
	movq	%rbx, %rax
	movq	sink(%rip), %rdx
	salq	$11, %rax
	addq	%rbx, %rax
	leaq	(%rbx,%rax,2), %rbx
	addq	%rdx, %rbx
	subl	$1, %ecx
	jne	.L8
.L16:
	testb	$64, %bl
	jne	.L17
	movq	%rbx, %rax
	popq	%rbx
	.cfi_remember_state
	.cfi_def_cfa_offset 8
	andl	$1048575, %eax
	ret
	.p2align 4,,10
	.p2align 3
.L17:
	.cfi_restore_state
	movq	%rbx, %rdi
	sarq	$9, %rdi
	call	often
	movq	%rbx, %rax
	popq	%rbx
	.cfi_remember_state
	.cfi_def_cfa_offset 8
	andl	$1048575, %eax
	ret
	.p2align 4,,10
	.p2align 3
.L15:
	.cfi_restore_state
#APP
# 37 "/work/main/tests/programs/changing.c" 1
	.rept 200; nop; .endr
# 0 "" 2
#NO_APP
	leaq	.LC0(%rip), %rdi
	call	puts@PLT
	jmp	.L5
	.cfi_endproc
.LFE13:
	.size	digest, .-digest
	.p2align 4
	.globl	step
	.type	step, @function
step:
.LFB14:
	.cfi_startproc
	subq	$8, %rsp
	.cfi_def_cfa_offset 16
	movq	%rdi, %rcx
	testl	%esi, %esi
	jne	.L25
.L19:
	movabsq	$-6148914691236517205, %rax
	movabsq	$3074457345618258602, %rdx
	imulq	%rcx, %rax
	addq	%rdx, %rax
	movabsq	$6148914691236517204, %rdx
	cmpq	%rax, %rdx
	jnb	.L26
.L20:
	movq	%rcx, %rdi
	call	digest
	addq	$8, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 8
	addq	$1, %rax
	ret
	.p2align 4,,10
	.p2align 3
.L25:
	.cfi_restore_state
#APP
# 65 "/work/main/tests/programs/changing.c" 1
	.rept 200; nop; .endr
# 0 "" 2
#NO_APP
	call	seldom
	jmp	.L19
	.p2align 4,,10
	.p2align 3
.L26:
	movq	%rcx, %rdi
	call	often
	jmp	.L20
	.cfi_endproc
.LFE14:
	.size	step, .-step
	.section	.rodata.str1.1
.LC1:
	.string	"%ld\n"
	.section	.text.startup,"ax",@progbits
	.p2align 4
	.globl	main
	.type	main, @function
main:
.LFB15:
	.cfi_startproc
	pushq	%r13
	.cfi_def_cfa_offset 16
	.cfi_offset 13, -16
	movq	%rsi, %r13
	pushq	%r12
	.cfi_def_cfa_offset 24
	.cfi_offset 12, -24
	leal	-1(%rdi), %r12d
	pushq	%rbp
	.cfi_def_cfa_offset 32
	.cfi_offset 6, -32
	xorl	%ebp, %ebp
	pushq	%rbx
	.cfi_def_cfa_offset 40
	.cfi_offset 3, -40
	xorl	%ebx, %ebx
	subq	$8, %rsp
	.cfi_def_cfa_offset 48
	.p2align 4,,10
	.p2align 3
.L28:
	movq	%rbx, %rdi
	movl	%r12d, %esi
	addq	$1, %rbx
	call	step
	addq	%rax, %rbp
	cmpq	$200000, %rbx
	jne	.L28
	movq	%rbp, %rsi
	xorl	%eax, %eax
	leaq	.LC1(%rip), %rdi
	call	printf@PLT
	testq	%r13, %r13
	sete	%dl
	shrl	$31, %eax
	addq	$8, %rsp
	.cfi_def_cfa_offset 40
	orl	%eax, %edx
	popq	%rbx
	.cfi_def_cfa_offset 32
	popq	%rbp
	.cfi_def_cfa_offset 24
	movzbl	%dl, %eax
	popq	%r12
	.cfi_def_cfa_offset 16
	popq	%r13
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
.LFE15:
	.size	main, .-main
	.globl	sink
	.bss
	.align 8
	.type	sink, @object
	.size	sink, 8
sink:
	.zero	8
	.ident	"GCC: (Debian 12.2.0-14+deb12u1) 12.2.0"
	.section	.note.GNU-stack,"",@progbits
