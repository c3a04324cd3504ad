//go:build explore

package forage

import (
	"slices"
	"testing"

	"github.com/forage/forage/internal/explore"
	"github.com/forage/forage/internal/explore/exploretest"
)

// A ledger follows numbered tasks through deques, for the invariant Once.
type ledger struct {
	deques []*deque[int]
	pushed int
	seen   uint64 // a bit for each task that has come out
}

// newDeque returns a deque whose head is about to wrap around, in the ring and
// in the word.
func (l *ledger) newDeque() *deque[int] {
	d := new(deque[int])
	d.init(false)
	d.state.Store(255 * oneHead)
	l.deques = append(l.deques, d)
	return d
}

func (l *ledger) got(tasks ...int) {
	for _, task := range tasks {
		explore.Assert(task != 0, "a task was read from an empty cell")
		explore.Assert(l.seen&(1<<task) == 0, "a task came out twice")
		l.seen |= 1 << task
	}
}

// push pushes n tasks as a submitter does: a full deque sheds half, and if a
// thief is in the way of that, the task goes elsewhere.
func (l *ledger) push(d *deque[int], n int) {
	for range n {
		l.pushed++
		if !d.push(l.pushed, false) {
			l.got(d.takeNewest(len(d.cells)/2, nil)...)
			if !d.push(l.pushed, false) {
				l.got(l.pushed)
			}
		}
	}
}

func (l *ledger) pop(d *deque[int], newest bool) bool {
	task, ok := d.pop(false, newest)
	if ok {
		l.got(task)
	}
	return ok
}

func (l *ledger) steal(d, victim *deque[int]) {
	if task, n, _ := d.steal(victim, stealCap); n > 0 {
		l.got(task)
	}
}

// close drains the deques. Every task must have come out, and left no trace.
func (l *ledger) close() {
	explore.Settle()
	for _, d := range l.deques {
		for l.pop(d, false) {
		}
		explore.Assert(d.room(d.load()) == len(d.cells), "cells are still held")
		explore.Assert(slices.Max(d.cells) == 0, "a cell was not cleared")
	}
	explore.Assert(l.seen == (1<<l.pushed-1)<<1, "a task was lost")
}

func TestExploreDeque(t *testing.T) {
	with := func(name string, play func(l *ledger, owner, a, b *deque[int])) {
		t.Run(name, func(t *testing.T) {
			exploretest.Check(t, explore.Config{AfterWrites: true}, func() {
				l := new(ledger)
				play(l, l.newDeque(), l.newDeque(), l.newDeque())
				l.close()
			})
		})
	}
	with("push, pop, steal and overflow", func(l *ledger, owner, a, b *deque[int]) {
		l.push(owner, 3)
		explore.Go(func() { l.steal(a, owner); l.pop(a, false) })
		explore.Go(func() { l.steal(b, owner); l.steal(b, a) })
		l.push(owner, 2)
		l.pop(owner, explore.Choose(2) == 0)
		l.push(owner, 3)
		l.pop(owner, explore.Choose(2) == 0)
	})
	// The case that rules out stealing a batch from Chase and Lev's deque.
	with("owner pops into a planned steal", func(l *ledger, owner, a, _ *deque[int]) {
		l.push(owner, 4)
		explore.Go(func() { l.steal(a, owner) })
		for range 3 {
			l.pop(owner, true)
		}
		l.push(owner, 3) // The word is again what the thief may have loaded.
	})
	with("thieves rob each other", func(l *ledger, owner, a, _ *deque[int]) {
		l.push(owner, 4)
		l.push(a, 3)
		explore.Go(func() { l.steal(a, owner); l.pop(a, false); l.steal(a, owner) })
		l.steal(owner, a)
		l.pop(owner, false)
		l.steal(owner, a)
	})
	with("permits", func(l *ledger, owner, a, _ *deque[int]) {
		const granted = 2
		owner.grant(granted)
		var recalled int64
		explore.Go(func() { l.steal(a, owner) })
		explore.Go(func() { recalled = owner.recall(); owner.shut() })
		for range 3 {
			if owner.push(l.pushed+1, true) {
				l.pushed++
			}
		}
		explore.Settle()
		explore.Assert(int64(l.pushed)+recalled+owner.recall() == granted, "a permit was lost or spent twice")
	})
}
