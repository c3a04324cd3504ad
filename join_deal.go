package forage

// Dealing out the parts of a loop
//
// A locked instruction costs more than a tiny part, so parts are claimed in runs.
// But a run must not be stuck behind a part of it that blocks. Whoever finds nothing
// left to claim therefore recalls what has not started from every run, as in the
// THE protocol of Cilk-5:
//
//	owner, for each part            recaller, holding hand.mu
//	1. move next past the part      1. set asked
//	2. load asked                   2. load next
//	3. if set, ask under hand.mu    3. end the run there
//	   whether the part is its own
//
// Each writes before it reads, so one of them sees the other. Where prim has an
// asymmetric fence the recaller pays for that order, and the owner's store is a plain
// one. Recalls are rare: a run is so small a share of what is left that it ends long
// before the loop does, unless its owner has stopped. Recalled parts are dealt anew,
// in runs that are smaller by the same factor.

import "github.com/forage/forage/internal/prim"

// A dealer gives each part of a loop to one goroutine.
type dealer struct {
	whole span
	open  prim.Pointer[span] // spans that may have parts; anyone drops one that has none
	hands prim.Pointer[hand] // every hand that has asked for a run; each adds itself

	mu    prim.Mutex // held for a recall, and taken before any hand.mu
	spent bool       // a recall found nothing, so every part has started
}

// A span is a range of parts that nobody has claimed.
type span struct {
	next prim.Int64 // advanced by each claim, perhaps past end
	end  int64
	link *span
}

// A hand is one goroutine's share of a loop. Its owner is that goroutine, or one
// that stands in for it.
type hand struct {
	// Only the owner writes these.
	next    prim.Int64 // the first part of the run that has not started
	stop    int64      // end, as the owner last saw it
	claimed int64      // parts claimed, less those known to be recalled
	novice  bool       // it gets no runs
	listed  bool       // it is in dealer.hands
	link    *hand

	// The owner and recallers write these, under mu.
	mu    prim.Mutex
	end   int64     // of the run
	light bool      // the owner moves next without a fence
	asked prim.Bool // end may have changed

	_ [64]byte // next is written for every part
}

func (d *dealer) init(n int64) {
	d.whole.end = n
	d.open.Store(&d.whole)
}

// share is how many of the parts left are claimed at once: few claims for a long
// loop, and single parts toward its end.
func share(left int64) int64 {
	if prim.Exploring {
		return left / 2
	}
	return left / forShares
}

// deal claims parts for h, which holds no run, and says how many. One is the
// caller's to run, and is part i. More become h's run. None means that every part
// has started, or is in a run that cannot be recalled.
func (d *dealer) deal(h *hand) (i, got int64) {
	for {
		s := d.open.Load()
		if s == nil {
			if !d.recall() {
				return 0, 0
			}
			continue
		}
		if !h.novice && share(s.end-s.next.Load()) > 1 {
			got = d.dealRun(s, h)
		} else if i = s.next.Add(1) - 1; i < s.end {
			got = 1
		} else {
			d.open.CompareAndSwap(s, s.link)
		}
		if got > 0 {
			h.claimed += got
			return i, got
		}
	}
}

// dealRun gives h a run from s and returns its length, or 0 if s has become too
// short. Under h.mu the parts leave s and appear in h as one step, so a recall
// cannot miss them.
func (d *dealer) dealRun(s *span, h *hand) int64 {
	for !h.listed {
		h.link = d.hands.Load()
		h.listed = d.hands.CompareAndSwap(h.link, h)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for {
		first := s.next.Load()
		n := share(s.end - first)
		if n < 2 {
			return 0
		}
		if s.next.CompareAndSwap(first, first+n) {
			h.end, h.stop, h.light = first+n, first+n, prim.CanFence()
			prim.StoreLight(&h.next, first) // mu orders it
			return n
		}
	}
}

// left estimates the parts that have not started. It is 0 only if there are none.
func (d *dealer) left() (n int64) {
	for s := d.open.Load(); s != nil; s = s.link {
		n += max(s.end-s.next.Load(), 0)
	}
	if n == 0 && d.hands.Load() != nil {
		return 1 // for whatever the runs hold
	}
	return n
}

// recall opens the parts that wait in runs, and reports whether there may now be
// any to claim. The caller has found no open span.
func (d *dealer) recall() bool {
	if d.hands.Load() == nil {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.spent || d.open.Load() != nil {
		return !d.spent
	}
	var holders []*hand
	light := false
	for h := d.hands.Load(); h != nil; h = h.link {
		if h.mu.Lock(); h.next.Load() >= h.end {
			h.mu.Unlock()
			continue
		}
		h.asked.Swap(true)
		holders, light = append(holders, h), light || h.light
	}
	ordered := !light || prim.Fence() // If not, the owners keep their runs.
	var open *span
	for _, h := range holders {
		if next := h.next.Load(); ordered && next < h.end {
			open = &span{end: h.end, link: open}
			open.next.Store(next)
			h.end = next
		}
		h.mu.Unlock()
	}
	d.open.Store(open)
	d.spent = open == nil
	return !d.spent
}

// holdsRun reports whether h has parts to play, as far as its owner knows.
func (h *hand) holdsRun() bool { return h.next.Load() < h.stop }

// play runs the rest of h's run, or as much as is not recalled first.
func (h *hand) play(body func(int)) {
	for i := h.next.Load(); i < h.stop; i++ {
		if h.light {
			prim.StoreLight(&h.next, i+1)
		} else {
			h.next.Swap(i + 1) // not Store, which qemu lets a later load pass
		}
		if h.asked.Load() && !h.keeps(i) {
			return
		}
		body(int(i))
	}
}

// keeps learns what a recall has taken, and reports whether it has left part i.
func (h *hand) keeps(i int64) bool {
	h.mu.Lock()
	h.asked.Store(false)
	h.claimed -= h.stop - h.end
	h.stop = h.end
	h.mu.Unlock()
	return i < h.stop
}
