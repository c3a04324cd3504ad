//go:build gc && !purego && !race && !explore && !census

#include "textflag.h"

// func ticks() uint64
TEXT ·ticks(SB), NOSPLIT, $0-8
	RDTSC
	SHLQ $32, DX
	ORQ  DX, AX
	MOVQ AX, ret+0(FP)
	RET

// func orderedTicks() uint64
TEXT ·orderedTicks(SB), NOSPLIT, $0-8
	RDTSCP
	SHLQ $32, DX
	ORQ  DX, AX
	MOVQ AX, ret+0(FP)
	RET

// func leaf(n uint32) (eax, edx uint32)
TEXT ·leaf(SB), NOSPLIT, $0-16
	MOVL n+0(FP), AX
	XORL CX, CX
	CPUID
	MOVL AX, eax+8(FP)
	MOVL DX, edx+12(FP)
	RET

// An aligned store of a word is never seen in part.
//