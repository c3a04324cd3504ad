package numa

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// One invariant governs this file: a restricted thread is a locked thread. So a
// pin locks before it restricts, unlocks after it restores, and stays locked if
// it cannot restore. Threads born meanwhile do not inherit the restriction: the
// runtime never clones a locked thread.

// spareLocks is how many calls of runtime.UnlockOSThread a pin survives beyond
// those that match a LockOSThread. The runtime counts locks, so a pin takes that
// many more than it needs.
const spareLocks = 16

// threads maps the id of each pinned thread to its *thread.
var threads sync.Map

// A thread is the state of a pinned thread. Only the goroutine locked to it
// writes the fields.
type thread struct {
	id     int
	pins   []*pin  // in force, outermost first
	worker *worker // the pool worker that holds pins[0], if one does
}

// A pin is one level of confinement of a thread.
type pin struct {
	thread  *thread
	depth   int         // its index in thread.pins
	locks   int         // its calls of LockOSThread
	earlier mask        // what to restore; nil until the affinity is touched
	closed  atomic.Bool // written by the owner, read by whoever calls restore
}

// pinCaller confines the calling goroutine to exactly the increasing cpus.
func pinCaller(cpus []int) (restore func(), err error) {
	p := openPin(true)
	granted, err := p.confine(cpus)
	if err == nil {
		// The kernel drops forbidden CPUs silently as long as one is left.
		if dropped := without(cpus, cpusOf(granted)); len(dropped) > 0 {
			err = forbidden(dropped)
		}
	}
	if err != nil {
		p.close()
		return nil, pinError(cpus, err)
	}
	return func() {
		if p.closed.Load() {
			return
		}
		if unix.Gettid() != p.thread.id {
			panic("numa: restore called outside the goroutine that was pinned")
		}
		p.close()
	}, nil
}

// openPin locks the caller to its thread and adds a pin that restricts nothing
// yet. If nest is false, the caller is known to hold no other.
func openPin(nest bool) *pin {
	runtime.LockOSThread()
	p := &pin{locks: 1}
	p.addSpareLocks()

	id := unix.Gettid()
	if t, ok := threads.Load(id); ok && nest {
		// These may be the pins of a dead thread that had the same id. They
		// then lie below p, where nothing looks at them.
		p.thread = t.(*thread)
	} else {
		p.thread = &thread{id: id}
		threads.Store(id, p.thread)
	}
	p.depth = len(p.thread.pins)
	p.thread.pins = append(p.thread.pins, p)
	return p
}

func (p *pin) addSpareLocks() {
	for range spareLocks {
		runtime.LockOSThread()
	}
	p.locks += spareLocks
}

// confine restricts the thread to those of cpus that the kernel allows, and
// returns them. It may be called again.
func (p *pin) confine(cpus []int) (granted mask, err error) {
	if p.earlier == nil {
		if err := p.remember(); err != nil {
			return nil, err
		}
	}
	if err := setAffinity(self, maskOf(cpus)); err != nil {
		p.putBack(self)
		if errors.Is(err, unix.EINVAL) {
			err = forbidden(cpus)
		}
		return nil, err
	}
	granted = maskOf(nil)
	if err := getAffinity(self, granted); err != nil {
		return nil, err
	}
	return granted, nil
}

// remember sets p.earlier. For a thread that has all of its cpuset, that is
// everyCPU and not the CPUs of the moment: the cpuset may grow during the pin,
// and the old list would then be a restriction. Asking for everyCPU is the way
// to tell.
func (p *pin) remember() error {
	now, widest := maskOf(nil), maskOf(nil)
	if err := getAffinity(self, now); err != nil {
		return err
	}
	if err := setAffinity(self, everyCPU()); err != nil {
		return err
	}
	p.earlier = now
	if getAffinity(self, widest) == nil && slices.Equal(now, widest) {
		p.earlier = everyCPU()
	}
	return nil
}

// putBack gives a thread the earlier affinity or, if the cpuset has none of
// those CPUs left, the whole cpuset. It reports whether it could.
func (p *pin) putBack(id int) bool {
	return p.earlier == nil || setAffinity(id, p.earlier) == nil || setAffinity(id, everyCPU()) == nil
}

// closeInner closes the pins that were opened inside p.
func (p *pin) closeInner() {
	if pins := p.thread.pins; len(pins) > p.depth+1 {
		pins[p.depth+1].close()
	}
}

// close undoes p and the pins inside it. The caller is on p's thread.
func (p *pin) close() {
	p.closeInner()
	p.closed.Store(true)
	t := p.thread
	t.pins = slices.Delete(t.pins, p.depth, p.depth+1)
	if p.depth == 0 {
		threads.CompareAndDelete(t.id, t)
	}
	if !p.putBack(self) {
		return // still locked: the thread will end with its goroutine
	}
	for range p.locks {
		runtime.UnlockOSThread()
	}
}

func forbidden(cpus []int) error {
	return fmt.Errorf("%w [%s]: offline or outside the cpuset", ErrForbiddenCPU, formatList(cpus))
}

func pinError(cpus []int, cause error) error {
	return fmt.Errorf("%w for CPUs [%s]: %w", ErrPinFailed, formatList(cpus), cause)
}

// without returns the ids that are not among the increasing others.
func without(ids, others []int) []int {
	return slices.DeleteFunc(slices.Clone(ids), func(id int) bool { return contains(others, id) })
}
