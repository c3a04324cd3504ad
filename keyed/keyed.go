package keyed

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/prim"
)

// ErrInvalidKey means that a key could never be found again: it is or contains a
// NaN, or an interface that holds a slice, a map or a function. It is returned
// wrapped, with the cause.
var ErrInvalidKey = errors.New("keyed: invalid key")

var errNoPool = errors.New("keyed: queue has no pool: give keyed.New one from forage.NewPool")

// A Queue runs each key's tasks one at a time, in the order they were accepted,
// each happening before the next. Its methods may be called from any goroutine.
// It has nothing to close, and never releases its pool.
type Queue[K comparable] struct {
	// Written only by New.
	pool   pool
	perKey int
	seed   maphash.Seed
	shards []shard[K]

	watcher chan struct{} // holds a token while a caller of Wait watches the shards
	idle    event         // all shards have been seen empty; the first one's mu guards it

	spareQueues sync.Pool // of empty *taskQueue
	clock       clock
	offer       newKeyGrant
	limit       pendingLimit
}

// New returns a queue whose tasks run on p, which it may share with other users.
// At most perKey tasks wait under one key, not counting one that is running or is
// the first to wait for a slot. Zero or less means any number; see also
// [Queue.SetMaxPending]. If p is nil, every submission fails.
func New[K comparable](p *forage.Pool, perKey int) *Queue[K] {
	if perKey <= 0 {
		perKey = math.MaxInt
	}
	shards := 1 << bits.Len(uint(min(shardsPerP*runtime.GOMAXPROCS(0), maxShards)-1))
	q := &Queue[K]{
		pool:   newPool(p),
		perKey: perKey,
		seed:   maphash.MakeSeed(),
		shards: make([]shard[K], shards),

		watcher:     make(chan struct{}, 1),
		spareQueues: sync.Pool{New: func() any { return new(taskQueue) }},
		clock:       clock{start: time.Now()},
	}
	for i := range q.shards {
		q.shards[i].q = q
	}
	return q
}

// Submit runs task after the key's earlier tasks. The task runs once if the error
// is nil, even if the pool is released meanwhile, unless it is dropped, and never
// otherwise. A nil task does nothing.
//
// If a task panics, the pool handles that as for any of its own, and
// the key carries on, as it does after runtime.Goexit.
//
// A key with no unfinished task needs a slot, for which Submit waits or is refused
// as in [forage.Pool.SubmitContext]. Any other key needs only room under perKey,
// for which Submit waits whatever the pool's options; callers are served in order.
// Under [Queue.SetMaxPending] every task needs room there too, and none needs a slot.
// Submit returns ctx.Err() if ctx was done before the slot or the room came. A nil ctx
// is never done.
//
// One goroutine that feeds all keys is therefore stopped by any key that is full, and
// the other keys then run dry. Give it a perKey that is large or 0, bound memory with
// SetMaxPending, and give up on a key that keeps failing, as the Example consumer does.
// Or have it use [Queue.TrySubmit].
//
// On a released pool Submit returns [forage.ErrPoolClosed]. A call that is waiting
// for room by then returns it once a task starts or is dropped to make that room.
//
// A task that calls Submit keeps its slot and its key while it waits. So it can wait
// forever if its own key or the queue is full, or if it needs a slot and all the pool's
// tasks do the same. Tasks should use TrySubmit.
func (q *Queue[K]) Submit(ctx context.Context, key K, task func()) error {
	return q.submit(ctx, key, task, nil, true)
}

// TrySubmit is like Submit, but never waits: it returns [forage.ErrPoolOverload]
// if the key or the queue is full, or the key needs a slot and the pool is full.
//
// Busy keys cannot shut new ones out. If a key has gone on to a further task since such
// a refusal, one new key is accepted on the full pool, and waits for its slot among the
// busy ones. The same holds for a Submit that the pool's options forbid to wait.
func (q *Queue[K]) TrySubmit(key K, task func()) error {
	return q.submit(context.Background(), key, task, nil, false)
}

// submit submits retry if that is not nil, and otherwise task.
func (q *Queue[K]) submit(ctx context.Context, key K, task func(), retry func() time.Duration, mayWait bool) error {
	if ctx == nil {
		ctx = context.Background()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	s, hash, err := q.shardOf(key)
	if err != nil {
		return err
	}
	if task == nil {
		task = func() {}
	}
	var pause *prim.Parker
	s.mu.Lock()
	if e := s.entries.find(hash, key); e != nil {
		err = s.submitBehind(ctx, e, e.prepare(&q.pool, task, retry), mayWait)
	} else {
		e = s.add(hash, key)
		announce(e.name, task)
		pause, err = s.submitIdle(ctx, e, e.prepare(&q.pool, task, retry), mayWait)
	}
	s.mu.Unlock()
	if pause != nil {
		pause.ParkUntil(ctx.Done())
	}
	return err
}

func (q *Queue[K]) shardOf(key K) (s *shard[K], hash uint64, err error) {
	if !q.pool.valid() {
		return nil, 0, errNoPool
	}
	hash, err = q.hash(key)
	return q.shardAt(hash), hash, err
}

// shardAt uses the high bits of hash, because a shard's table uses the low ones.
func (q *Queue[K]) shardAt(hash uint64) *shard[K] {
	return &q.shards[int(hash>>48)&(len(q.shards)-1)]
}

// hash vets key, so that comparing it later, under a lock, cannot panic.
func (q *Queue[K]) hash(key K) (hash uint64, err error) {
	valid := false
	defer func() {
		// In a purego build, maphash panics on a nil interface. Such keys hash to 0.
		v := recover()
		if v != nil && !valid {
			err = fmt.Errorf("%w: %v", ErrInvalidKey, v)
		}
	}()
	if same := key; key != same {
		return 0, fmt.Errorf("%w: this %T is not equal to itself, as with NaN", ErrInvalidKey, key)
	}
	valid = true
	return maphash.Comparable(q.seed, key), nil
}

// lockAll locks every shard.
func (q *Queue[K]) lockAll() {
	for i := range q.shards {
		q.shards[i].mu.Lock()
	}
}

func (q *Queue[K]) unlockAll() {
	for i := range q.shards {
		q.shards[i].mu.Unlock()
	}
}

// entries lists the entries of every shard, all of which the caller has locked.
func (q *Queue[K]) entries() (all []*entry[K]) {
	for i := range q.shards {
		all = slices.AppendSeq(all, q.shards[i].entries.all)
	}
	return all
}
