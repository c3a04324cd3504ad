package errgroup

import (
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/ring"
)

// A line holds sleeping goroutines in order of arrival. The Group's lock
// guards it.
type line = ring.List[sleep]

// A sleeper is a place in a line, borrowed by the goroutine that stands in it.
type sleeper = ring.Node[sleep]

// A sleep is what passes between a sleeper and its waker.
type sleep struct {
	prim.Parker
	task   task  // what a blocked Go leaves to be queued
	pooled bool  // it will submit its task to a pool itself
	reply  error // what Wait is to return
}

var spareSleepers prim.Cache[sleeper]

// newSleeper returns a sleeper that can give up once done is closed.
func newSleeper(done <-chan struct{}) *sleeper {
	if done != nil {
		return &sleeper{Value: sleep{Parker: prim.NewParker()}}
	}
	if s := spareSleepers.Get(); s != nil {
		return s
	}
	return new(sleeper)
}

// await sleeps until s is woken, gives it back, and returns the waker's reply.
func await(s *sleeper) (reply error) {
	v := &s.Value
	v.Park()
	reply, v.reply, v.task = v.reply, nil, task{}
	spareSleepers.Put(s)
	return reply
}
