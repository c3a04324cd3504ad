// Package osthread tells whether the calling goroutine is locked to its thread. A task
// that changes its thread's namespace or credentials returns without unlocking, so that
// the runtime destroys the thread, and such a goroutine must not be given another task.
//
// The runtime has no call for this, but one word of a goroutine's descriptor, its g, is
// set exactly while it is locked. That layout is private, so the word is found by
// experiment on first use. If it is not found, or the build has no assembly with which to
// read it, every goroutine has to be taken for a locked one.
package osthread

import (
	"math/bits"
	"runtime"
	"sync"

	"github.com/forage/forage/internal/prim"
)

const (
	// The search reads this many words. A g is longer in every release of Go, and the
	// word is the 27th in Go 1.25 to 1.27.
	searchWords = 40

	// Preemption may set and clear another word in step with the lock, but not every time.
	searchRounds = 16

	notFound = -1
)

var (
	search     sync.Once
	lockedWord = notFound // written by the search
)

// Visible reports whether a lock can be seen. The first call of any function here waits
// for a goroutine that searches, since its caller may be locked.
func Visible() bool {
	search.Do(searchAside)
	return lockedWord != notFound
}

// MayBeLocked reports whether the caller is locked to its thread, or locks cannot be seen.
func MayBeLocked() bool { return !Visible() || word(lockedWord) != 0 }

// Locks returns the number of the caller's calls to [runtime.LockOSThread] that it has
// not undone, or 0 if locks cannot be seen. The runtime must not hold a lock of its own
// on the caller, as it does during initialization and in a callback from C.
func Locks() (n int) {
	if !Visible() || word(lockedWord) == 0 {
		return 0
	}
	// They are counted by undoing them. A pinned goroutine cannot lose its thread meanwhile.
	id := prim.Pin()
	for ; word(lockedWord) != 0; n++ {
		runtime.UnlockOSThread()
	}
	for range n {
		runtime.LockOSThread()
	}
	prim.Unpin(id)
	return n
}

func searchAside() {
	if haveAsm {
		found := make(chan int)
		go func() { found <- find(word) }()
		lockedWord = <-found
	}
}

// find returns the index of the only word that is set exactly while the caller is locked,
// or else notFound. The caller must not be locked.
func find(word func(int) uintptr) int {
	nonzero := func() (set uint64) {
		for i := range searchWords {
			if word(i) != 0 {
				set |= 1 << i
			}
		}
		return set
	}
	candidates := ^nonzero()
	for range searchRounds {
		runtime.LockOSThread()
		candidates &= nonzero()
		runtime.UnlockOSThread()
		candidates &^= nonzero()
	}
	if bits.OnesCount64(candidates) != 1 {
		return notFound
	}
	return bits.TrailingZeros64(candidates)
}
