//go:build explore

package scenes

import (
	"context"
	"runtime"
	"testing"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
	"github.com/forage/forage/internal/hook"
)

// requeueOnce returns a job whose first worker requeues and then calls end, and the
// count of its workers that have got that far.
func requeueOnce(p *Pool, end func()) (j hook.Job, runs *explore.Int[int64]) {
	runs = new(explore.Int[int64])
	j = hook.PoolOf(p).NewJob(func() {
		if runs.Add(1) == 1 {
			j.Requeue()
			end()
		}
	})
	return j, runs
}

func TestExploreJobRequest(t *testing.T) {
	t.Run("more than there is room for", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			held, meet := s.hold(1), barrier(2)
			hook.PoolOf(s.Pool).NewJob(meet).Request(2)
			held.Arrive()
			s.wait()
		})
	})
	t.Run("against a start", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			var runs explore.Int[int64]
			j := hook.PoolOf(s.sub(nil, 1).Pool).NewJob(func() { runs.Add(1) })
			j.Request(1)
			j.Request(1)
			explore.Settle()
			explore.Assert(runs.Load() == 2, "2 requests brought %d workers", runs.Load())
		})
	})
}

func TestExploreJobCancel(t *testing.T) {
	against := func(name string, room int, options ...Option) {
		t.Run(name, func(t *testing.T) {
			check(t, 1, func(s *scene) {
				held, j := s.hold(1), hook.PoolOf(s.Pool).NewJob(func() {})
				explore.Calmly(func() { j.Request(3) })
				held.Arrive()
				j.Cancel()
				j.Cancel()
				explore.Settle()
				explore.Assert(s.Stats().Rejected == 0, "a cancelled job counts as refused")
				s.assertRoom(room)
			}, options...)
		})
	}
	against("in line", 1)
	against("in a backlog", 3, WithBacklog(2))
	t.Run("against Wait", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			held, a := s.hold(1), s.sub(nil, 1)
			j := hook.PoolOf(a.Pool).NewJob(func() {})
			explore.Calmly(func() { j.Request(1) })
			explore.Go(j.Cancel)
			a.wait()
			letGo(held)
		})
	})
}

func TestExploreJobRequeue(t *testing.T) {
	ends := []func(){func() {}, runtime.Goexit}
	t.Run("holds one slot", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			a := s.sub(nil, 2)
			j, _ := requeueOnce(a.Pool, func() { explore.Assert(a.Running() == 1, "Requeue took a second slot") })
			j.Request(1)
		})
	})
	t.Run("against Wait", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			a := s.sub(nil, 1)
			j, runs := requeueOnce(a.Pool, ends[explore.Choose(2)])
			j.Request(1)
			p := []*Pool{s.Pool, a.Pool}[explore.Choose(2)]
			explore.Assert(p.Wait(context.Background()) == nil && runs.Load() == 2, "Wait returned before a requeued worker")
		})
	})
	t.Run("against Release", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			p := []*Pool{s.Pool, s.sub(nil, 1).Pool}[explore.Choose(2)]
			j, runs := requeueOnce(p, ends[0])
			j.Request(1)
			explore.Assert(s.ReleaseContext(context.Background()) == nil && runs.Load() == 2, "Release dropped a requeued worker")
		})
	})
}

func TestExploreJobHold(t *testing.T) {
	check(t, 1, func(s *scene) {
		var released explore.Bool
		j := hook.PoolOf(s.sub(nil, 1).Pool).NewJob(func() {})
		explore.Go(func() {
			if j.Hold() {
				explore.Assert(!released.Load(), "a piece runs after ReleaseContext")
				j.Unhold()
			}
		})
		explore.Assert(s.ReleaseContext(context.Background()) == nil, "ReleaseContext failed")
		released.Store(true)
	})
}

// In this build a worker yields after any part if its slot is wanted, even by the
// loop's own request. Release suspends that, so the worker goes on to a batch, and Tune
// makes it yield there.
func TestExploreJobLoopYields(t *testing.T) {
	check(t, 2, func(s *scene) {
		held, c, reached := s.hold(1), make(turnout, 8), explore.NewLatch(1)
		c.loop(s, func(i int) {
			switch i {
			case 0:
				reached.Wait()
			case 1:
				explore.Calmly(s.Release)
			case 2:
				explore.Calmly(func() { s.Tune(1) })
				reached.Arrive()
			}
		})
		letGo(held)
	})
}

func TestExploreJoinWaits(t *testing.T) {
	check(t, 1, func(s *scene) {
		meet := barrier(2)
		s.hold(1).Arrive()
		Join(s.Pool, meet, meet)
		s.assertRoom(1)
		explore.Assert(s.in.WaitingJoins() == 0, "a Join that has ended counts as waiting")
	})
}

// blockingJob returns a job, and a function that calls its Block and waits if it must.
// The job calls that function too, whenever it is idle. Refusals are added to ended.
func blockingJob(p *Pool, work func(), ended *explore.Int[int64]) (j hook.Job, block func()) {
	j = hook.PoolOf(p).NewJob(work)
	block = func() {
		wait, err := j.Block(context.Background())
		if err != nil {
			ended.Add(1)
		} else if wait != nil {
			explore.Go(func() {
				if wait() != nil {
					ended.Add(1)
				}
			})
		}
	}
	j.OnIdle(block)
	return j, block
}

func TestExploreJobBlock(t *testing.T) {
	against := func(name string, event func(*Pool), options ...Option) {
		t.Run(name, func(t *testing.T) {
			check(t, 1, func(s *scene) {
				var ended explore.Int[int64]
				held, p := s.hold(1), s.sub(nil, 1, options...).Pool
				j, block := blockingJob(p, func() { ended.Add(1) }, &ended)
				explore.Calmly(func() { j.Request(1) })
				explore.Go(block)
				event(p)
				held.Arrive()
				explore.Settle()
				explore.Assert(ended.Load() == 1, "one request was served or refused %d times", ended.Load())
			})
		})
	}
	against("against a completion", func(*Pool) {})
	against("against Release", (*Pool).Release)
	against("in a backlog against Release", (*Pool).Release, WithBacklog(1))
	t.Run("in place of a request in line", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			var ended explore.Int[int64]
			var j hook.Job
			var block func()
			j, block = blockingJob(s.Pool, func() {
				if ended.Add(1) == 1 {
					explore.Go(func() { _ = s.Submit(func() {}) })
					j.Request(1)
				}
			}, &ended)
			j.Request(1)
			block()
			explore.Settle()
			explore.Assert(ended.Load() == 2 && s.Waiting() == 0, "two requests were served or refused %d times", ended.Load())
		})
	})
	t.Run("is not refused for its own slot", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			var runs, refusals explore.Int[int64]
			var j hook.Job
			var block func()
			j, block = blockingJob(s.Pool, func() {
				if runs.Add(1) == 1 {
					j.Request(1)
					explore.Go(block)
				}
			}, &refusals)
			j.Request(1)
			block()
			explore.Settle()
			explore.Assert(runs.Load() == 2 && refusals.Load() == 0, "the job was refused for its own slot")
		}, WithNonblocking(true))
	})
}

// The request is in line or on its way there as the pool is released and rebooted.
func TestExploreJobOutlivesReboot(t *testing.T) {
	check(t, 1, func(s *scene) {
		var runs explore.Int[int64]
		held, a := s.hold(1), s.sub(nil, 1)
		j := hook.PoolOf(a.Pool).NewJob(func() { runs.Add(1) })
		explore.Go(func() {
			if j.Request(1) == hook.Closed {
				runs.Add(1)
			}
		})
		a.Release()
		a.Reboot()
		letGo(held)
		explore.Assert(runs.Load() == 1, "a request was lost to Release")
	})
}
