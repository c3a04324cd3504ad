package parts

import "github.com/forage/forage/internal/prim"

// A Pair is one call of Join. What goes to the pool is only a request for
// help, so nothing depends on its running.
type Pair struct {
	group
	taken  prim.Bool // set by whoever runs second
	second func()    // cleared by the same, as the request may outlive the call
}

// NewPair returns a Pair whose second part is b.
func NewPair(b func(), capture Capture) *Pair {
	j := &Pair{second: b}
	j.expect(1, capture)
	return j
}

// Run calls a and then withdraw, and then the second part unless Assist has taken it. It
// ends as the worse of the two did. assist is j.Assist, which the caller has bound already.
func (j *Pair) Run(a, assist, withdraw func()) {
	firstEnded, exiting := false, true
	defer func() {
		if !exiting {
			return
		}
		if !firstEnded {
			withdraw()
			j.finishAfterExit(assist)
			j.wait()
		}
		j.raisePanic()
	}()
	j.attempt(a)
	firstEnded = true
	withdraw()
	if j.taken.Swap(true) {
		j.wait()
	} else {
		j.runSecond()
	}
	exiting = false
	j.raise()
}

func (j *Pair) runSecond() {
	b := j.second
	j.second = nil
	j.attempt(b)
}

// Assist runs the second part on another goroutine than the caller's.
func (j *Pair) Assist() {
	if j.taken.Swap(true) {
		return
	}
	exiting := true
	defer func() {
		if exiting {
			j.exited.Store(true)
		}
		j.ended(1)
	}()
	j.runSecond()
	exiting = false
}
