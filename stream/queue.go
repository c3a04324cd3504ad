package stream

import "sync/atomic"

// The states of an item's result.
const (
	pending = iota
	awaited // and the consumer must be woken
	done
)

// An item belongs to the feeder until it is published, to the worker that claims
// it until it is done, and then to the consumer.
type item[T, R any] struct {
	ctx   itemContext
	state atomic.Uint32 // written by the worker and the consumer
	out   R
	in    T
}

// await reports whether the item is done. If not, its worker will signal.
func (it *item[T, R]) await() bool {
	if it.state.Load() == pending {
		it.state.CompareAndSwap(pending, awaited)
	}
	return it.state.Load() == done
}

// A segment is segmentLen successive items. It is never reused, since f may keep an item's
// context.
type segment[T, R any] struct {
	base    int64          // the index of items[0]
	next    *segment[T, R] // if ordered; set by the feeder with the last item, cleared by the consumer
	filled  atomic.Int64   // items published; written by the feeder
	_       cacheLinePad
	claimed atomic.Int64 // written by workers, and by failNext
	workers int          // claiming from this segment; guarded by the stream's mu
	_       cacheLinePad
	items   [segmentLen]item[T, R]
}

// claim takes the segment's first unclaimed item. The caller keeps *filled, a lower
// bound on seg.filled, so as to stay off the feeder's cache line.
func (seg *segment[T, R]) claim(filled *int64) (i int64, ok bool) {
	for {
		i = seg.claimed.Load()
		if i >= *filled {
			*filled = seg.filled.Load()
			if i >= *filled {
				return 0, false
			}
		}
		if seg.claimed.CompareAndSwap(i, i+1) {
			return i, true
		}
	}
}

// A queue holds the segments from the first unclaimed item on. The stream's mu guards it.
type queue[T, R any] struct {
	open []*segment[T, R] // successive; the last is the feeder's, and is never full
}

// published returns the number of items that the source has given.
func (q *queue[T, R]) published() int64 {
	last := q.open[len(q.open)-1]
	return last.base + last.filled.Load()
}

// frontier returns the index of the first unclaimed item, and drops the segments
// before it.
func (q *queue[T, R]) frontier() int64 {
	for {
		seg := q.open[0]
		if claimed := seg.claimed.Load(); claimed < segmentLen {
			return seg.base + claimed
		}
		q.open[0], q.open = nil, q.open[1:]
	}
}

// waiting returns the number of items from the frontier up to cut. Segments that were
// begun out of order count in full.
func (q *queue[T, R]) waiting(cut int64) int64 {
	frontier := q.frontier()
	return max(min(q.published(), cut)-frontier, 0)
}

// pick claims the oldest item or, if apart is set and there is one, the oldest in
// a segment that has no worker. It returns a nil segment if all before cut are claimed.
func (q *queue[T, R]) pick(cut int64, apart bool) (*segment[T, R], int64) {
	for _, seg := range q.open {
		if seg.base >= cut {
			break
		}
		if apart && seg.workers > 0 {
			continue
		}
		i, ok := seg.claim(new(int64))
		if ok && seg.base+i < cut {
			return seg, i
		}
	}
	if apart {
		return q.pick(cut, false)
	}
	return nil, 0
}

// take returns *p and clears it, so that a segment does not keep the value alive.
func take[V any](p *V) (v V) {
	v, *p = *p, v
	return v
}
