package timing

import (
	"cmp"
	"time"

	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/ring"
)

// A P keeps at most maxSpares entries for the tasks to come (the timings benchmark).
const maxSpares = 64

// A Registry is what a root pool and all its subs share: the state of each P, and an
// entry for each running task. The zero value is ready, and allocates nothing until a
// timed task starts.
type Registry struct {
	locals prim.Pointer[[]*local] // by P, with nils; replaced by the first task on each P
	_      [128]byte              // every task reads locals, so it is kept apart from mu

	mu      prim.Mutex
	entries ring.List[*entry] // in use or spare; guarded by mu
}

// A local is a Registry's state on one P. Only the goroutine pinned there writes it.
type local struct {
	id          int
	durations   lazyDurations // those of a timed root
	sampledWait time.Duration // of the last sampled task to start here
	spares      []*entry
	owners      prim.Uint64 // shows the race detector that owners take turns
	_           [72]byte    // to a pair of cache lines
}

func (r *Registry) allLocals() []*local {
	if locals := r.locals.Load(); locals != nil {
		return *locals
	}
	return nil
}

// pin keeps the caller on its P until it calls unpin on the result.
func (r *Registry) pin() *local {
	id := prim.Pin()
	locals := r.allLocals()
	if id >= len(locals) || locals[id] == nil {
		locals = r.addLocal(id)
	}
	if prim.Race {
		locals[id].owners.Load()
	}
	return locals[id]
}

func (l *local) unpin() {
	if prim.Race {
		l.owners.Add(1)
	}
	prim.Unpin(l.id)
}

// addLocal returns a table that has the caller's P. A pinned goroutine may take no lock.
func (r *Registry) addLocal(id int) []*local {
	for {
		var before []*local
		old := r.locals.Load()
		if old != nil {
			before = *old
		}
		locals := make([]*local, max(len(before), id+1))
		copy(locals, before)
		locals[id] = &local{id: id}
		if r.locals.CompareAndSwap(old, &locals) {
			return locals
		}
	}
}

func (l *local) takeSpare() (e *entry) {
	if last := len(l.spares) - 1; last >= 0 {
		e, l.spares = l.spares[last], l.spares[:last]
	}
	return e
}

func (l *local) keepSpare(e *entry) (kept bool) {
	if len(l.spares) == maxSpares {
		return false
	}
	l.spares = append(l.spares, e)
	return true
}

// An entry describes one running task to readers. Only the Timer that has it writes it.
// It stays in the registry while it is spare, so listing a task takes no lock.
type entry struct {
	began prim.Int64 // plus 1, or 0 if no task is running; written last and read first
	code  prim.Int64
	name  prim.Pointer[hook.Name]
	pool  prim.Pointer[string]
	links *link             // as many as the deepest of its tasks has needed
	node  ring.Node[*entry] // in Registry.entries
}

// A link is an entry's place among the running tasks of one sub.
type link struct {
	ring.Node[*entry]
	above *link // for the sub above
}

func (r *Registry) newEntry() *entry {
	e := new(entry)
	e.node.Value = e
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries.Push(&e.node)
	return e
}

func (r *Registry) dropEntry(e *entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries.Remove(&e.node)
}

// publish shows a task. Storing a pointer takes a locked instruction, so it leaves
// alone those that are the same as for the last task.
func (e *entry) publish(pool *string, name *hook.Name, code uintptr, began time.Duration) {
	if e.pool.Load() != pool {
		e.pool.Store(pool)
	}
	if e.name.Load() != name {
		e.name.Store(name)
	}
	prim.Publish(&e.code, int64(code))
	prim.Publish(&e.began, int64(began)+1)
}

func (e *entry) clear() { prim.Publish(&e.began, 0) }

// read returns e's task, unless there is none or it ends during the call.
func (e *entry) read(now time.Duration) (task Task, running bool) {
	began := e.began.Load()
	if began == 0 {
		return Task{}, false
	}
	name := e.name.Load()
	task = Task{
		Pool:  *e.pool.Load(),
		Code:  cmp.Or(name.Code(), uintptr(e.code.Load())),
		Text:  name.Text(),
		Stack: name.Stack(),
		Age:   max(now-time.Duration(began-1), 0),
	}
	return task, e.began.Load() == began
}
