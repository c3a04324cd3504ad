package numa

import (
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// maxLocks is the number of thread locks at which a worker starts a new pin.
// It cannot learn how many spare locks a task has used, so it adds a full set
// after each, and the runtime's 32-bit count would overflow in the end.
const maxLocks = 1 << 16

var (
	errMoved    = errors.New("its thread's affinity was changed while it ran")
	errUnlocked = errors.New("it called runtime.UnlockOSThread until it lost its thread")
)

// A worker is the pin of one goroutine of a node's pool, which alone uses it.
//
// Pinning once is not enough. A task may change the affinity, and so does the
// kernel, without notice, when the cpuset changes or a CPU goes offline. So a
// worker compares its affinity with what it was granted around every task.
type worker struct {
	guard   *guard
	pin     *pin
	granted mask // nil if the last attempt to pin failed
	scratch mask
}

// enter pins the calling goroutine, a new worker. It is the pool's Enter hook.
func (g *guard) enter() (leave func()) {
	w := &worker{guard: g, scratch: maskOf(nil)}
	w.open()
	return func() {
		if w.relock() {
			w.pin.close()
		}
	}
}

// run runs a task on the calling worker. It is the pool's function.
func (g *guard) run(task func()) {
	t, _ := threads.Load(unix.Gettid())
	w := t.(*thread).worker

	var strayed error
	if !w.pinned() {
		strayed = w.confine()
	}
	defer func() { // also after a panic or Goexit, and before the panic handler
		if err := w.settle(); strayed == nil {
			strayed = err
		}
		if strayed != nil {
			g.ranUnpinned(strayed)
		}
	}()
	call(task)
}

// open pins a worker that holds no pin.
func (w *worker) open() {
	w.pin = openPin(false)
	w.pin.thread.worker = w
	_ = w.confine() // the guard has been told, and the next task tries again
}

// confine pins the worker to whichever of the node's CPUs it can still have. If
// there is none it tells the guard, so that the pool accepts no more tasks.
func (w *worker) confine() (err error) {
	cpus := w.guard.node.CPUs
	if w.granted, err = w.pin.confine(cpus); err != nil {
		err = pinError(cpus, err)
		w.guard.fail(err)
	}
	return err
}

// pinned reports whether the worker's affinity is as it last set it.
func (w *worker) pinned() bool {
	return w.granted != nil && getAffinity(self, w.scratch) == nil && slices.Equal(w.scratch, w.granted)
}

// settle undoes what a task did to the thread. It returns an error if the task
// ended free to run off the node, other than by a pin of its own.
func (w *worker) settle() (strayed error) {
	if !w.relock() {
		w.open()
		return errUnlocked
	}
	w.pin.closeInner()
	if w.granted != nil && !w.pinned() {
		if len(without(cpusOf(w.scratch), w.guard.node.CPUs)) > 0 {
			strayed = errMoved
		}
		if err := w.confine(); err != nil {
			strayed = err
		}
	}
	if w.pin.locks >= maxLocks {
		w.pin.close()
		w.open()
	}
	return strayed
}

// relock renews the spare locks and reports whether the worker still has its
// thread. If user code used them all up and the goroutine moved, the runtime
// has a restricted thread: relock frees that from afar and drops the pin.
func (w *worker) relock() bool {
	p := w.pin
	p.addSpareLocks()
	if unix.Gettid() == p.thread.id {
		return true
	}
	if threads.CompareAndDelete(p.thread.id, p.thread) {
		p.putBack(p.thread.id)
	}
	for range spareLocks {
		runtime.UnlockOSThread()
	}
	return false
}
