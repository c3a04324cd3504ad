//go:build gc && !purego && !race && !explore && !census

// The index operations for arm64, with LSE atomics if useLSE is set and with
// exclusive loads and stores otherwise. deque_generic.go specifies them.
//
// Ordering. Every change of the word is a read-modify-write, so a release on it
// reaches every later acquire of it. internal/model checks these pairs, and that
// none of them can be weakened:
//
//	filled   The owner writes cells, then publish or extend releases them.
//	         A thief's grab acquires, then the thief reads them.
//	emptied  A thief clears cells, then unhold releases them. The owner's load
//	         of the word in Go acquires, then the owner writes them again.
//	turn     A task ends, then claim releases its permit. The recall that takes
//	         the permit to another P acquires, in Go, so the next task follows.
//	wake     Publish and extend come before the caller's load of the searchers,
//	         and claim before its load of wanted; the other side writes that word
//	         and then loads this one. No fence is needed: Go's loads are LDAR,
//	         which cannot pass an earlier store-release.
//
// Owners of one P follow each other through the Go scheduler, so claim and publish
// need no acquire for the cell or the permit that they take. The first load of each
// CAS loop is plain. Where it ends the call, a stale word is harmless: a refused
// publish goes to admission, only the owner fills what claim found empty, and a
// thief looks again in Go before it parks. The counters have one writer, and the
// release that follows them publishes them.
//
// Nothing here writes a pointer: there is no write barrier. A loop repeats only
// when another CPU has touched the word.

#include "go_asm.h"
#include "textflag.h"

#define IX    R0 // also the address of index.state, its first field
#define OLD   R1
#define NEW   R2
#define SEEN  R3
#define TMP   R4
#define ARG   R5
#define STEP  R6
#define LSE   R7
#define BACK  R8

// SWAP replaces the word by NEW if it is still OLD, and goes on at done.
// Otherwise it goes back to retry with the fresh word in OLD. CAS is the LSE
// instruction, and LDX and STX are the exclusive pair of the same strength.
#define SWAP(CAS, LDX, STX) \
	CBZ  LSE, exclusive     \
	MOVD OLD, SEEN          \
	CAS  SEEN, (IX), NEW    \
	CMP  SEEN, OLD          \
	BEQ  done               \
lost:                       \
	MOVD SEEN, OLD          \
	B    retry              \
exclusive:                  \
	LDX  (IX), SEEN         \
	CMP  SEEN, OLD          \
	BNE  lost               \
	STX  NEW, (IX), TMP     \
	CBNZ TMP, exclusive

// RELEASE applies OP with ARG to the word, as a release, and returns. AMO is the
// LSE instruction that does the same.
#define RELEASE(AMO, OP) \
	CBZ   LSE, again     \
	AMO   ARG, (IX), ZR  \
	RET                  \
again:                   \
	LDXR  (IX), NEW      \
	OP    ARG, NEW       \
	STLXR NEW, (IX), TMP \
	CBNZ  TMP, again     \
	RET

// func publishAsm(ix *index, pay bool) bool
TEXT ·publishAsm(SB), NOSPLIT, $0-17
	MOVD  ix+0(FP), IX
	MOVBU pay+8(FP), ARG
	MOVBU ·useLSE(SB), LSE
	MOVD  index_submitted(IX), BACK
	ADD   $1, BACK, TMP
	MOVD  TMP, index_submitted(IX)
	MOVD  (IX), OLD

retry:
	ADD  $const_oneLen, OLD, NEW
	CBZ  ARG, swap
	TBNZ $const_shutShift, OLD, refuse
	TST  $const_permitMask, OLD
	BEQ  refuse
	SUB  $const_onePermit, NEW

swap:
	SWAP(CASLD, LDXR, STLXR)

done:
	MOVD $1, TMP
	MOVB TMP, ret+16(FP)
	RET

refuse:
	MOVD BACK, index_submitted(IX)
	MOVB ZR, ret+16(FP)
	RET

// func claimAsm(ix *index, finished, newest bool) word
TEXT ·claimAsm(SB), NOSPLIT, $0-24
	MOVD  ix+0(FP), IX
	MOVBU finished+8(FP), ARG
	MOVBU newest+9(FP), BACK
	MOVBU ·useLSE(SB), LSE
	MOVD  index_completed(IX), TMP
	ADD   ARG, TMP
	MOVD  TMP, index_completed(IX)
	MOVD  $const_oneHead, STEP
	MOVD  (IX), OLD

retry:
	ADD  ARG<<const_permitShift, OLD, NEW
	TST  $const_lenMask, OLD
	BEQ  empty
	SUB  $const_oneLen, NEW
	CBNZ BACK, swap
	ADD  STEP, NEW
	TST  $const_heldMask, OLD
	BEQ  swap
	ADD  $const_oneHeld, NEW

swap:
	SWAP(CASLD, LDXR, STLXR)

done:
	MOVD OLD, ret+16(FP)
	RET

empty:
	CBNZ ARG, swap
	B    done

// func grabAsm(ix *index, limit int) word
TEXT ·grabAsm(SB), NOSPLIT, $0-24
	MOVD  ix+0(FP), IX
	MOVD  limit+8(FP), ARG
	MOVBU ·useLSE(SB), LSE
	MOVD  $(const_oneHead+const_oneHeld-const_oneLen), STEP
	MOVD  (IX), OLD

retry:
	TST  $const_heldMask, OLD
	BNE  done
	ANDS $const_lenMask, OLD, NEW
	BEQ  done
	SUB  NEW>>1, NEW, NEW         // half, rounded up
	CMP  ARG, NEW
	CSEL GT, ARG, NEW, NEW
	MUL  STEP, NEW
	ADD  OLD, NEW
	SWAP(CASAD, LDAXR, STXR)

done:
	MOVD OLD, ret+16(FP)
	RET

// func unholdAsm(ix *index)
TEXT ·unholdAsm(SB), NOSPLIT, $0-8
	MOVD  ix+0(FP), IX
	MOVBU ·useLSE(SB), LSE
	MOVD  $const_heldMask, ARG
	RELEASE(LDCLRLD, BIC)

// func extendAsm(ix *index, n int)
TEXT ·extendAsm(SB), NOSPLIT, $0-16
	MOVD  ix+0(FP), IX
	MOVD  n+8(FP), ARG
	MOVBU ·useLSE(SB), LSE
	RELEASE(LDADDLD, ADD)
