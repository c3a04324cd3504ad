// Package parts runs the parts of a For (loop.go) or a Join (pair.go), and collects how they
// end (group.go). A [Range] gives each index of a loop to exactly one goroutine.
//
// A locked instruction costs more than a tiny part, so parts are claimed in batches.
// But a batch must not be stuck behind one of its parts that blocks. A goroutine that
// finds nothing left to claim therefore steals what has not started from every batch,
// as in the THE protocol of Cilk-5:
//
//	owner, for each part              thief, holding Cursor.mu
//	1. move next past the part        1. set stolen
//	2. load stolen                    2. load next
//	3. if set, check under Cursor.mu  3. end the batch there
//	   that the part is still its own
//
// Each writes before it reads, so one of them sees the other. Where prim has an
// asymmetric fence the thief pays for that order, and the owner's store is a plain
// one. Steals are rare: a batch is so small a share of what is left that it ends long
// before the loop does, unless its owner has stopped. Stolen parts can be claimed
// again, in batches that are smaller by the same factor.
package parts

import "github.com/forage/forage/internal/prim"

// A batch is 1/batchDivisor of the parts that are left (the features suite).
const batchDivisor = 256

// Tests replace these, because a real CPU seldom shows that a fence is missing.
var useFence, fence = prim.UseFence, prim.Fence

// A Range is the parts of one loop. Any goroutine may use it once Init has returned.
type Range struct {
	whole   span
	open    prim.Pointer[span]   // spans that may have parts; anyone drops one that has none
	cursors prim.Pointer[Cursor] // every cursor that has tried for a batch; each adds itself

	mu        prim.Mutex // held by a thief, and taken before any Cursor.mu
	exhausted bool       // a thief found nothing, so every part has started
}

// A span is consecutive parts that nobody has claimed.
type span struct {
	next prim.Int64 // advanced by each claim, perhaps past end
	end  int64
	link *span
}

// A Cursor is one goroutine's position in one Range. The zero value has claimed
// nothing. Only its owner may use it, which is one goroutine at a time.
type Cursor struct {
	// Only the owner writes these.
	next    prim.Int64 // the first part of the batch that has not started
	stop    int64      // end, as the owner last saw it
	claimed int64      // see Claimed
	listed  bool       // it is in Range.cursors
	link    *Cursor

	// The owner and thieves write these, under mu.
	mu       prim.Mutex
	end      int64     // of the batch
	unfenced bool      // the owner moves next by a plain store
	stolen   prim.Bool // end may have changed

	_ [64]byte // keeps next, which is written for every part, off other cursors' lines
}

// Init makes r the parts 0 to n-1.
func (r *Range) Init(n int64) {
	r.whole.end = n
	r.open.Store(&r.whole)
}

// batchSize is how many of the parts left are claimed at once. A long loop needs few
// claims, and toward its end they are of single parts.
func batchSize(left int64) int64 {
	if prim.Exploring {
		return left / 2
	}
	return left / batchDivisor
}

// Claim claims parts for c, which must hold no batch, and returns how many. If that is
// one, the caller must run part i. More, which only mayBatch allows, become c's batch,
// for RunBatch. None means that every part has started.
func (r *Range) Claim(c *Cursor, mayBatch bool) (i, got int64) {
	for {
		s := r.open.Load()
		if s == nil {
			if !r.steal() {
				return 0, 0
			}
			continue
		}
		if mayBatch && batchSize(s.end-s.next.Load()) > 1 {
			got = r.claimBatch(s, c)
		} else {
			i = s.next.Add(1) - 1
			if i < s.end {
				got = 1
			} else {
				r.open.CompareAndSwap(s, s.link)
			}
		}
		if got > 0 {
			c.claimed += got
			return i, got
		}
	}
}

// claimBatch gives c a batch from s and returns its length, or 0 if s has become too
// short. Under c.mu the parts leave s and appear in c as one step, so a thief cannot
// miss them.
func (r *Range) claimBatch(s *span, c *Cursor) int64 {
	for !c.listed {
		c.link = r.cursors.Load()
		c.listed = r.cursors.CompareAndSwap(c.link, c)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		first := s.next.Load()
		n := batchSize(s.end - first)
		if n < 2 {
			return 0
		}
		if s.next.CompareAndSwap(first, first+n) {
			c.end, c.stop, c.unfenced = first+n, first+n, useFence(n)
			prim.StoreLight(&c.next, first) // mu orders it
			return n
		}
	}
}

// Left estimates the parts that have not started. It is 0 only if there are none.
func (r *Range) Left() (n int64) {
	for s := r.open.Load(); s != nil; s = s.link {
		n += max(s.end-s.next.Load(), 0)
	}
	if n == 0 && r.cursors.Load() != nil {
		return 1 // for whatever the batches hold
	}
	return n
}

// steal reopens the parts that wait in batches, and reports whether there may now be
// any to claim. The caller has found no open span.
func (r *Range) steal() bool {
	if r.cursors.Load() == nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.exhausted || r.open.Load() != nil {
		return !r.exhausted
	}
	var victims []*Cursor
	unfenced := false
	for c := r.cursors.Load(); c != nil; c = c.link {
		c.mu.Lock()
		if c.next.Load() >= c.end {
			c.mu.Unlock()
			continue
		}
		c.stolen.Swap(true)
		victims, unfenced = append(victims, c), unfenced || c.unfenced
	}
	if unfenced {
		fence()
	}
	var open *span
	for _, c := range victims {
		if next := c.next.Load(); next < c.end {
			open = &span{end: c.end, link: open}
			open.next.Store(next)
			c.end = next
		}
		c.mu.Unlock()
	}
	r.open.Store(open)
	r.exhausted = open == nil
	return !r.exhausted
}

// Claimed returns the number of parts that c has claimed, less those that it knows to
// be stolen. While c holds no batch, that is the number its owner was given to run.
func (c *Cursor) Claimed() int64 { return c.claimed }

// HasBatch reports whether RunBatch has parts to run, as far as c's owner knows.
func (c *Cursor) HasBatch() bool { return c.next.Load() < c.stop }

// RunBatch calls body for the rest of c's batch, or for as much as is not stolen
// first. If body panics, another call goes on from the next part.
func (c *Cursor) RunBatch(body func(int)) { c.RunUpTo(c.stop-c.next.Load(), body) }

// RunUpTo is RunBatch for at most n parts.
func (c *Cursor) RunUpTo(n int64, body func(int)) {
	first := c.next.Load()
	for i, end := first, min(c.stop, first+n); i < end; i++ {
		if c.unfenced {
			prim.StoreLight(&c.next, i+1)
		} else {
			c.next.Swap(i + 1) // not Store, which qemu lets a later load pass
		}
		if c.stolen.Load() && !c.stillOwns(i, &end) {
			return
		}
		body(int(i))
	}
}

// stillOwns learns what a thief has taken, and reports whether it has left part i.
// It lowers end to the batch's.
func (c *Cursor) stillOwns(i int64, end *int64) bool {
	c.mu.Lock()
	c.stolen.Store(false)
	c.claimed -= c.stop - c.end
	c.stop = c.end
	c.mu.Unlock()
	*end = min(*end, c.stop)
	return i < c.stop
}

// Unclaim reopens what has not started of c's batch, for an owner that stops early.
func (r *Range) Unclaim(c *Cursor) {
	if !c.HasBatch() {
		return
	}
	r.mu.Lock() // so that no thief concludes meanwhile that every part has started
	defer r.mu.Unlock()
	c.mu.Lock()
	next, end := c.next.Load(), c.end
	c.claimed -= c.stop - next
	c.end, c.stop = next, next
	c.mu.Unlock()
	for pushed := next == end; !pushed; {
		s := &span{end: end, link: r.open.Load()}
		s.next.Store(next)
		pushed = r.open.CompareAndSwap(s.link, s)
	}
}
