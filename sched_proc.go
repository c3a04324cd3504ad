package forage

import (
	"slices"
	"time"

	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/workers"
)

// A proc is a pool's state on one P. Its owner is the goroutine pinned to that
// P; only the owner writes the fields below workers.
type proc[T any] struct {
	deque[T]
	id   int // of its P
	rank int // its place in procTable.all
	_    [64]byte

	workers workers.Proc
	_       [64]byte

	ticker        // decides when workers here tick
	contention    contention
	callerYielded time.Duration // see yieldIfDue

	// The tick watches one other proc at a time; see procs.neglected.
	visits      uint
	rotation    uint
	watched     *proc[T]
	watchedDone uint64 // watched.completed when last seen

	pauses          uint   // see scheduler.pause
	submittedAtWake uint64 // see scheduler.isAlone

	calls  uint          // calls of Do that have ended here
	called time.Duration // when endInline last read the clock

	// These count the tasks moved, for Stats. They change once for each batch.
	stolen, injected, overflowed prim.Uint64

	owners prim.Uint64 // shows the race detector that one owner follows another
}

func (p *proc[T]) unpin() {
	if prim.Race {
		p.owners.Add(1)
	}
	prim.Unpin(p.id)
}

// procs is the set of a pool's procs, which are made as Ps come to use it.
type procs[T any] struct {
	table    prim.Pointer[procTable[T]] // replaced by a P's first owner
	settings *hook.Settings
	clock    *prim.Clock
}

// A procTable is a snapshot of a pool's procs. It is never changed, only replaced by a
// larger one, so the procs of Ps that GOMAXPROCS has removed are still drained.
type procTable[T any] struct {
	byID    []*proc[T]      // nil where a P has not used the pool
	all     []*proc[T]      // without the nils
	workers []*workers.Proc // &p.workers for each p in all
}

func (s *procs[T]) init(settings *hook.Settings, clock *prim.Clock) {
	s.settings, s.clock = settings, clock
	s.table.Store(new(procTable[T]))
}

// Len returns the number of procs.
func (s *procs[T]) Len() int { return len(s.table.Load().all) }

// pin makes the caller the owner of its P's proc until unpin. In between it must
// not block, lock, yield or panic.
func (s *procs[T]) pin() *proc[T] {
	id := prim.Pin()
	if p := s.own(id); p != nil {
		return p
	}
	return s.add(id)
}

// own returns the proc of P id, to which the caller is pinned, or nil if there is
// none yet. It is the part of pin that inlines, for submitFast and next.
func (s *procs[T]) own(id int) (p *proc[T]) {
	if byID := s.table.Load().byID; uint(id) < uint(len(byID)) {
		p = byID[id]
		if prim.Race && p != nil {
			p.owners.Add(1)
		}
	}
	return p
}

// add makes the proc of P id, to which the caller is pinned. A new proc is shut
// and has no permits, so it does not matter if a scan misses it.
func (s *procs[T]) add(id int) *proc[T] {
	p := &proc[T]{id: id}
	p.deque.init(haveAsm && !s.settings.NoAssembly)
	p.ticker.init()
	p.workers.LastWake.Init(&p.completed)
	p.sampleStart = s.clock.Now()
	for {
		old := s.table.Load()
		p.rank = len(old.all)
		t := &procTable[T]{
			byID:    make([]*proc[T], max(len(old.byID), id+1)),
			all:     append(slices.Clip(old.all), p),
			workers: append(slices.Clip(old.workers), &p.workers),
		}
		copy(t.byID, old.byID)
		t.byID[id] = p
		if s.table.CompareAndSwap(old, t) {
			return p
		}
	}
}

// here returns the workers of the P that the caller was on a moment ago.
func (s *procs[T]) here() *workers.Proc {
	p := s.pin()
	p.unpin()
	return &p.workers
}

// count counts tasks that come or go by way of no deque. The counts may be seen late, but
// not after the task has been handed on.
func (s *procs[T]) count(submitted, completed int) {
	p := s.pin()
	prim.Bump(&p.submitted, uint64(submitted))
	if completed > 0 {
		prim.Bump(&p.completed, uint64(completed))
	}
	p.unpin()
}

// scan returns every proc, for a step whose cost grows with their number.
func (s *procs[T]) scan() []*proc[T] {
	prim.Scan()
	return s.table.Load().all
}

// unfinished counts the tasks that have been submitted and not completed.
// Completions are read first, so it never counts too few.
func (s *procs[T]) unfinished() int64 {
	var n uint64
	for _, p := range s.scan() {
		n -= p.completed.Load()
	}
	for _, p := range s.table.Load().all {
		n += p.submitted.Load()
	}
	return int64(n)
}

// queued counts the tasks in deques, but stops once it has enough.
func (s *procs[T]) queued(enough int) (n int) {
	for _, p := range s.scan() {
		n += p.load().len()
		if n >= enough {
			break
		}
	}
	return n
}

// needsSearcher reports whether deques hold a task that no searcher is sure to find.
// A searcher looks in every deque, so only the first that has a task and no thief
// need be checked.
func (s *procs[T]) needsSearcher() bool {
	for _, p := range s.scan() {
		if w := p.load(); w.len() > 0 && w.held() == 0 {
			return !p.workers.HasSearcher()
		}
	}
	return false
}

// neglected returns another proc whose tasks nobody is running, or nil. Workers
// that never run dry never steal, so each visits the others in rotation: on one
// tick it notes a proc's progress, and on the next it compares. The caller owns p.
func (s *procs[T]) neglected(p *proc[T]) *proc[T] {
	watched := take(&p.watched)
	if watched != nil {
		if watched.completed.Load() == p.watchedDone {
			return watched
		}
		return nil
	}
	all := s.table.Load().all
	p.rotation++
	if q := all[p.rotation%uint(len(all))]; q != p && q.load().len() > 0 {
		p.watched, p.watchedDone = q, q.completed.Load()
	}
	return nil
}

// The rest implements admit.Procs, with Len.

func (s *procs[T]) Spend() bool {
	p := s.pin()
	ok := p.spend()
	p.unpin()
	return ok
}

func (s *procs[T]) Grant(n int64) {
	p := s.pin()
	p.grant(n)
	p.unpin()
}

func (s *procs[T]) Recall(rank int, want int64) (got int64, next int) {
	all := s.scan()
	for range all {
		if got += all[rank].recall(); got >= want {
			break
		}
		if rank++; rank == len(all) {
			rank = 0
		}
	}
	return got, rank
}

func (s *procs[T]) Shut() {
	for _, p := range s.scan() {
		p.shut()
	}
}

func (s *procs[T]) Sum() (n int64) {
	for _, p := range s.scan() {
		n += p.load().permits()
	}
	return n
}
