//go:build gc && !purego

#include "textflag.h"

// func word(i int) uintptr
TEXT ·word(SB), NOSPLIT, $0-16
	MOVD i+0(FP), R0
	MOVD (g)(R0<<3), R0
	MOVD R0, ret+8(FP)
	RET
