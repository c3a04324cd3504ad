//go:build linux && !android && (amd64 || arm64) && !race && !purego && !explore && !census

package prim

import (
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An asymmetric fence lets the busy side of a handshake do without a locked
// instruction, at the expense of the side that is seldom taken:
//
//	busy side              rare side
//	1. StoreLight(x)       1. swap y
//	2. load y              2. Fence
//	                       3. load x
//
// One of them sees the other. Fence is membarrier(2), which makes every running
// thread of the process execute a full barrier, and the compiler moves no store
// past an atomic load.

// Commands of membarrier(2).
const (
	privateExpedited         = 1 << 3
	registerPrivateExpedited = 1 << 4
)

var fenceRequested, fenceReady atomic.Bool

// CanFence reports whether StoreLight and Fence may be used. Once true it stays
// so. The kernel can take milliseconds to enable the fence, so the first call
// asks for that on a goroutine of its own, and nobody waits.
func CanFence() bool { return fenceReady.Load() || requestFence() }

func requestFence() (ready bool) {
	if !fenceRequested.Load() && !fenceRequested.Swap(true) {
		go func() { fenceReady.Store(membarrier(registerPrivateExpedited) && Fence()) }()
	}
	return false
}

// StoreLight sets x by a plain store, which only a Fence orders.
func StoreLight(x *Int64, v int64) { *(*int64)(unsafe.Pointer(x)) = v }

// Fence orders every goroutine's StoreLight before its later loads. If it reports
// false the kernel has refused, and nothing is ordered.
func Fence() bool { return membarrier(privateExpedited) }

func membarrier(command uintptr) bool {
	_, _, errno := unix.Syscall(unix.SYS_MEMBARRIER, command, 0, 0)
	return errno == 0
}

// Bump adds n to a counter that has one writer at a time, with no lock. Whoever
// sees the sum sees the caller's earlier writes; its later loads may pass it.
func Bump(x *Uint64, n uint64) {
	if p := (*uint64)(unsafe.Pointer(x)); storesKeepOrder {
		*p += n
	} else {
		x.Store(*p + n)
	}
}

// Publish sets x, with the order of Bump.
func Publish(x *Int64, v int64) {
	if storesKeepOrder {
		StoreLight(x, v)
	} else {
		x.Store(v)
	}
}

// On arm64 plain stores may be seen in any order, and an atomic one takes no lock.
const storesKeepOrder = runtime.GOARCH == "amd64"
