//go:build gc && !purego

#include "textflag.h"

// func word(i int) uintptr
TEXT ·word(SB), NOSPLIT, $0-16
	MOVQ (TLS), AX // g
	MOVQ i+0(FP), BX
	MOVQ (AX)(BX*8), AX
	MOVQ AX, ret+8(FP)
	RET
