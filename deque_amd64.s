//go:build gc && !purego && !race && !explore && !census

// The index operations for amd64. deque_generic.go specifies them.
//
// Ordering. Every load is an acquire and every store a release, and a locked
// instruction is a full fence, which is more than deque_arm64.s shows to be
// needed. What assembly saves is the second locked instruction: sync/atomic
// cannot write a counter without one, though only the owner writes it. And a
// failed CMPXCHG leaves the fresh word in AX, so a retry loads nothing.
//
// Nothing here writes a pointer: there is no write barrier. A loop repeats only
// when another CPU has changed the word.

#include "go_asm.h"
#include "textflag.h"

#define IX   DI
#define OLD  AX // fixed by CMPXCHG
#define NEW  DX
#define STEP SI
#define TMP  CX
#define ARG  BX

#define STATE index_state(IX)

// func publishAsm(ix *index, pay bool) bool
TEXT ·publishAsm(SB), NOSPLIT, $0-17
	MOVQ ix+0(FP), IX
	INCQ index_submitted(IX)
	CMPB pay+8(FP), $0
	JEQ  paid
	MOVQ $const_permitMask, TMP
	MOVQ STATE, OLD

retry:
	TESTL $const_shutBit, OLD
	JNE   refuse
	TESTQ TMP, OLD
	JEQ   refuse
	LEAQ  (const_oneLen-const_onePermit)(OLD), NEW
	LOCK
	CMPXCHGQ NEW, STATE
	JNE      retry
	MOVB     $1, ret+16(FP)
	RET

paid:
	LOCK
	INCQ STATE
	MOVB $1, ret+16(FP)
	RET

refuse:
	DECQ index_submitted(IX)
	MOVB $0, ret+16(FP)
	RET

// func claimAsm(ix *index, finished, newest bool) word
TEXT ·claimAsm(SB), NOSPLIT, $0-24
	MOVQ    ix+0(FP), IX
	MOVBQZX finished+8(FP), ARG
	ADDQ    ARG, index_completed(IX)
	SHLQ    $const_permitShift, ARG
	MOVQ    $(const_oneHead-const_oneLen), STEP
	MOVQ    STATE, OLD

retry:
	LEAQ  (OLD)(ARG*1), NEW
	TESTL $const_lenMask, OLD
	JEQ   empty
	CMPB  newest+9(FP), $0
	JNE   back
	ADDQ  STEP, NEW
	TESTL $const_heldMask, OLD
	JNE   behindThief

swap:
	LOCK
	CMPXCHGQ NEW, STATE
	JNE      retry

done:
	MOVQ OLD, ret+16(FP)
	RET

empty:
	TESTQ ARG, ARG
	JEQ   done
	JMP   swap

back:
	DECQ NEW
	JMP  swap

behindThief:
	ADDQ $const_oneHeld, NEW
	JMP  swap

// func grabAsm(ix *index, limit int) word
TEXT ·grabAsm(SB), NOSPLIT, $0-24
	MOVQ ix+0(FP), IX
	MOVQ limit+8(FP), ARG
	MOVQ $(const_oneHead+const_oneHeld-const_oneLen), STEP
	MOVQ STATE, OLD

retry:
	TESTL   $const_heldMask, OLD
	JNE     done
	MOVL    OLD, NEW
	ANDL    $const_lenMask, NEW
	JEQ     done
	INCL    NEW
	SHRL    $1, NEW             // half, rounded up
	CMPQ    NEW, ARG
	CMOVQGT ARG, NEW
	IMULQ   STEP, NEW
	ADDQ    OLD, NEW
	LOCK
	CMPXCHGQ NEW, STATE
	JNE      retry

done:
	MOVQ OLD, ret+16(FP)
	RET

// func unholdAsm(ix *index)
TEXT ·unholdAsm(SB), NOSPLIT, $0-8
	MOVQ ix+0(FP), IX
	LOCK
	ANDQ $~const_heldMask, STATE
	RET

// func extendAsm(ix *index, n int)
TEXT ·extendAsm(SB), NOSPLIT, $0-16
	MOVQ ix+0(FP), IX
	MOVQ n+8(FP), ARG
	LOCK
	ADDQ ARG, STATE
	RET
