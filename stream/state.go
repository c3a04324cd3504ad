package stream

// How a stream works
//
// A stream is one pass over a source. Its goroutines are
//
//   - the feeder, which ranges over the source and publishes each item at once;
//   - workers, which the stream's job borrows from the pool, and which call f while there are items;
//   - the fallback worker, outside the pool, while a pool that is not strict grants none;
//   - a blocked submitter in its place, while a strict pool grants none;
//   - the consumer, which is the caller.
//
// Items are queued in segments. A worker takes the lock to choose a segment, but claims
// its items one by one, with a CAS on a line that is its own unless another worker has
// nothing better to do. So short items move a segment at a time, and yet no item is
// ever stuck behind a slow one. Claiming whole segments would save that CAS, but they
// would have to be taken back, and only a timer could tell when.
//
// An item costs five locked instructions (publish, claim, finish, end its context,
// count it yielded) and no clock read. A goroutine is woken only if it said that it
// would sleep. In each such pair, both sides write and then read the other's word:
//
//	review writes needsReview, reads filled  feeder writes filled, reads needsReview
//	feeder writes resumeAt, reads yielded    consumer writes yielded, reads resumeAt
//
// The consumer and a worker meet on a single word, the item's state.

import (
	"context"
	"errors"
	"iter"
	"math"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
)

const (
	// Items in a segment, and so between two visits to the lock (stream-empty).
	segmentLen = 64

	// The window is windowPerCall items for each call that may run at once
	// (TestUnevenItemsKeepThePoolBusy), and as many more as have passed in about the
	// last two turns, up to windowBonus (stream-1us).
	windowPerCall = 8
	windowBonus   = 2048

	// Workers hand their slots back once a turn (stream-1us and 10ms).
	turnLength = time.Millisecond

	// These bound the calls at once, and so the memory, where the pool does not.
	unlimitedWidth = 1 << 10
	maxWidth       = 1 << 16

	// A stream that has ended waits this long for its source to return.
	sourceGrace = 250 * time.Millisecond

	never = math.MaxInt64 // an index that no item reaches
)

// A cacheLinePad keeps its neighbours on different cache lines.
type cacheLinePad [64]byte

// A stream is the state that the goroutines of one pass over a source share.
type stream[T, R any] struct {
	// These never change.
	pool    *forage.Pool
	job     hook.Job
	f       func(context.Context, T) (R, error)
	ordered bool
	strict  bool // every call of f must hold a slot
	parent  context.Context
	ctx     context.Context // done once no item may start
	cancel  context.CancelCauseFunc
	ready   signal        // to the consumer: its item is done, or the stream is
	room    signal        // to the feeder: the window has moved
	fed     chan struct{} // closed when the source has returned

	// These are read for every item, and seldom written.
	cut         atomic.Int64 // items from here on are not to run; lowered under mu
	turn        atomic.Int64 // workers leave when it changes; written under mu
	needsReview atomic.Bool  // a new item calls for a review; written under mu
	resumeAt    atomic.Int64 // wake the feeder once so many have passed; set by it, reset by its waker
	_           cacheLinePad

	yielded atomic.Int64 // written by the consumer
	_       cacheLinePad

	helpers sync.WaitGroup // all but the feeder and the consumer; added to under mu

	mu sync.Mutex // guards the rest
	queue[T, R]
	workerSet
	failure   error // why the stream stops at cut; nil if the source ends there
	panicked  *forage.PanicError
	abandoned bool // nobody waits for the source
}

// errExit is the failure of a call that ran runtime.Goexit. It is not
// forage.ErrGoexit, which f may return like any other error.
var errExit = errors.New("stream: a call of the function or the source ran runtime.Goexit")

// A signal wakes one goroutine, now or when it next waits.
type signal chan struct{}

func (c signal) send() {
	select {
	case c <- struct{}{}:
	default:
	}
}

func newStream[T, R any](ctx context.Context, p *forage.Pool, f func(context.Context, T) (R, error), ordered bool) *stream[T, R] {
	if ctx == nil {
		ctx = context.Background()
	}
	s := &stream[T, R]{
		pool: p, f: f, ordered: ordered, strict: hook.PoolOf(p).StrictLimit(), parent: ctx,
		ready: make(signal, 1), room: make(signal, 1),
		fed: make(chan struct{}),
	}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.cut.Store(never)
	s.resumeAt.Store(never)
	s.needsReview.Store(true)
	s.job = hook.PoolOf(p).NewJob(s.arrive)
	if s.strict {
		s.job.OnIdle(s.noteIdle)
	}
	return s
}

// start sets the stream going and returns its first segment.
func (s *stream[T, R]) start(in iter.Seq[T]) *segment[T, R] {
	first := new(segment[T, R])
	s.open = append(s.open, first)
	go s.feed(in, first)
	return first
}

// fail stops the stream at item i of seg, unless it stops sooner already. In an
// unordered stream every failure counts as the first item's. The caller holds mu.
func (s *stream[T, R]) fail(seg *segment[T, R], i int64, err error) {
	index, cut := seg.base+i, s.cut.Load()
	switch {
	case !s.ordered:
		if s.failure == nil {
			s.failure = err
			s.cut.Store(0)
			s.cancel(err)
		}
	case index < cut:
		s.failure = err
		s.cut.Store(index)
		for later, end := index+1, min(cut, s.published()); later < end; later++ {
			if later == seg.base+segmentLen {
				seg = seg.next
			}
			seg.items[later-seg.base].ctx.end()
		}
		s.ready.send()
	}
}

// crash is fail for a call that did not return, given what recover did. It must be
// called while the panicking frames are on the stack. The caller holds mu.
func (s *stream[T, R]) crash(seg *segment[T, R], i int64, value any) {
	if value == nil {
		s.fail(seg, i, errExit)
		return
	}
	p, ok := value.(*forage.PanicError) // If carried before, it keeps its first stack.
	if !ok || p == nil {
		p = &forage.PanicError{Value: value, Stack: debug.Stack()}
	}
	if s.panicked == nil || s.ordered && seg.base+i < s.cut.Load() {
		s.panicked = p
	}
	s.fail(seg, i, p)
}

// result returns the stream's failure, unless that is a panic, which close raises. Otherwise
// it returns the error of the caller's context. It repeats a Goexit.
func (s *stream[T, R]) result() error {
	s.mu.Lock()
	err, panicked := s.failure, s.panicked
	s.mu.Unlock()
	if err == errExit {
		runtime.Goexit()
	}
	if err == nil || panicked != nil && err == error(panicked) {
		return s.parent.Err()
	}
	return err
}

// close cancels the stream, waits for its goroutines, and raises its panic.
func (s *stream[T, R]) close() {
	s.cancel(nil)
	s.mu.Lock() // Whoever takes mu after this sees ctx done, and adds no helper.
	if s.ticking && s.timer.Stop() {
		s.helpers.Done()
	}
	s.mu.Unlock()
	s.job.Cancel()
	s.helpers.Wait()

	grace := time.NewTimer(sourceGrace)
	defer grace.Stop()
	select {
	case <-s.fed:
	case <-grace.C:
	}
	s.mu.Lock()
	s.abandoned = true
	panicked := s.panicked
	s.mu.Unlock()
	if panicked != nil {
		panic(panicked)
	}
}
