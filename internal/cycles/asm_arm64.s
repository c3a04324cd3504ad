//go:build gc && !purego && !race && !explore && !census

#include "textflag.h"

// func ticks() uint64
TEXT ·ticks(SB), NOSPLIT, $0-8
	MRS  CNTVCT_EL0, R0
	MOVD R0, ret+0(FP)
	RET

// func orderedTicks() uint64
TEXT ·orderedTicks(SB), NOSPLIT, $0-8
	ISB  $15
	MRS  CNTVCT_EL0, R0
	MOVD R0, ret+0(FP)
	RET

// An aligned store of a word is never seen in part.
//
// func AddPair(a, b *atomic.Uint64, x, y uint64) uint64
TEXT ·AddPair(SB), NOSPLIT, $0-40
	MOVD a+0(FP), R0
	MOVD b+8(FP), R1
	MOVD x+16(FP), R2
	MOVD y+24(FP), R3
	MOVD (R0), R4
	ADD  R2, R4
	MOVD R4, (R0)
	MOVD (R1), R5
	ADD  R3, R5
	MOVD R5, (R1)
	MOVD R5, ret+32(FP)
	RET
