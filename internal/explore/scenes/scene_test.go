//go:build explore

package scenes

import (
	"context"
	"testing"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
	"github.com/forage/forage/internal/explore/exploretest"
)

// A scene is one pool in one run of the explorer, with a record of what was
// asked of it. Every scenario checks the same promises through it:
//
//   - exactly once: an accepted task has run once, a refused one never;
//   - the limit: no more tasks run at once than the size allows;
//   - no lost wake-up: all that holds once every goroutine is blocked, without
//     help from a timer or from Release;
//   - nothing left behind: after Release every goroutine ends.
type scene struct {
	*Pool
	in      Internals
	limit   int64
	running explore.Int[int64]
	jobs    []*job
	subs    []*subScene
}

// A job is one task and what became of it.
type job struct {
	decided bool // its submit call has returned
	err     error
	runs    int
	ended   explore.Bool
}

// check explores play on a new pool of the given size, and ends the scene. The pool
// takes its tasks to be short, and so wakes as few workers as it ever does.
func check(t *testing.T, size int, play func(*scene), options ...Option) {
	t.Helper()
	checkOn(t, explore.Config{}, size, play, options...)
}

// checkBoth is check, and then again with waiters woken one at a time, which a
// scene is too small to reach by itself.
func checkBoth(t *testing.T, size int, play func(*scene), options ...Option) {
	t.Helper()
	t.Run("plain", func(t *testing.T) { check(t, size, play, options...) })
	t.Run("overtaking", func(t *testing.T) { check(t, size, overtaking(play), options...) })
}

func overtaking(play func(*scene)) func(*scene) {
	return func(s *scene) {
		s.in.Gate().AllowOvertaking()
		play(s)
	}
}

func checkOn(t *testing.T, cfg explore.Config, size int, play func(*scene), options ...Option) {
	t.Helper()
	exploretest.Check(t, cfg, func() {
		p, err := NewPool(size, options...)
		explore.Assert(err == nil, "NewPool failed")
		s := &scene{Pool: p, in: InternalsOf(p), limit: int64(size)}
		explore.Calmly(func() { s.in.AssumeShortTasks() })
		play(s)
		s.end()
	})
}

// task returns a job and the task to submit for it, which calls body if that is
// not nil.
func (s *scene) task(body func()) (*job, func()) {
	j := new(job)
	s.jobs = append(s.jobs, j)
	return j, func() {
		j.runs++
		explore.Assert(j.runs == 1, "a task ran twice")
		n := s.running.Add(1)
		explore.Assert(s.limit <= 0 || n <= s.limit, "more tasks run at once than the size allows")
		defer j.ended.Store(true)
		defer s.running.Add(-1)
		if body != nil {
			body()
		}
	}
}

// offer hands a new task to one of the submit methods.
func (s *scene) offer(submit func(func()) error, body func()) *job {
	j, task := s.task(body)
	j.err = submit(task)
	j.decided = true
	return j
}

// submit submits a task, which the pool must accept.
func (s *scene) submit(body func()) *job { return s.offer(s.Submit, body).want(nil) }

// want asserts that the job's submit call returned one of errs.
func (j *job) want(errs ...error) *job {
	for _, err := range errs {
		if j.err == err {
			return j
		}
	}
	explore.Assert(false, "submitting returned %v, want one of %v", j.err, errs)
	return j
}

// under returns SubmitContext with its context bound.
func (s *scene) under(ctx context.Context) func(func()) error {
	return func(task func()) error { return s.SubmitContext(ctx, task) }
}

// hold fills n slots with tasks that run until the latch opens.
func (s *scene) hold(n int) *explore.Latch {
	l := explore.NewLatch(1)
	explore.Calmly(func() {
		for range n {
			s.submit(l.Wait)
		}
		explore.Settle()
	})
	return l
}

// warm leaves n workers parked.
func (s *scene) warm(n int) {
	l := s.hold(n)
	explore.Calmly(func() { l.Arrive(); explore.Settle() })
}

// block starts f, and waits until it is one more blocked submitter.
func (s *scene) block(f func()) {
	explore.Calmly(func() {
		before := s.Waiting()
		explore.Go(f)
		explore.Settle()
		explore.Assert(s.Waiting() == before+1, "a submitter did not block on a full pool")
	})
}

// barrier returns a task body that returns only once n tasks have entered it.
func barrier(n int) func() {
	l := explore.NewLatch(n)
	return func() { l.Arrive(); l.Wait() }
}

// assertRoom asserts that the quiet pool takes exactly n more tasks.
func (s *scene) assertRoom(n int) {
	s.assertTakes(n, func(body func()) *job { return s.offer(s.TrySubmit, body) })
}

func (s *scene) assertTakes(n int, try func(body func()) *job) {
	explore.Settle()
	explore.Calmly(func() {
		l := explore.NewLatch(1)
		for range n {
			explore.Assert(try(l.Wait).err == nil, "a slot has leaked")
		}
		explore.Assert(try(nil).err == ErrPoolOverload, "the pool has gained a slot")
		l.Arrive()
		explore.Settle()
	})
}

// assertAllExpire asserts that two expiry periods leave the quiet pool with no
// worker and no timer.
func (s *scene) assertAllExpire() {
	explore.Settle()
	explore.Calmly(func() {
		for range 2 {
			explore.Fire()
			explore.Settle()
		}
		explore.Assert(s.Running() == 0, "an idle worker did not expire")
		explore.Assert(!explore.Fire(), "a pool without workers keeps a timer")
	})
}

// end checks the promises once nothing more can happen, and releases the pool.
func (s *scene) end() {
	explore.Settle()
	explore.Calmly(func() {
		for _, j := range s.jobs {
			explore.Assert(j.decided, "a submitter is still blocked")
			explore.Assert(j.err != nil || j.runs == 1, "an accepted task has not run")
			explore.Assert(j.err == nil || j.runs == 0, "a refused task has run")
		}
		explore.Assert(s.running.Load() == 0, "a task is still blocked")
		st := s.Stats()
		if st.Busy != 0 || st.Queued != 0 || st.Waiting != 0 || st.Submitted != st.Completed {
			explore.Assert(false, "a quiet pool reports %+v", st)
		}
		explore.Assert(!s.in.Gate().WaiterWoken(), "a quiet pool counts on a woken waiter")
		for _, a := range s.subs {
			a.assertQuiet()
		}
		s.Release()
		explore.Settle()
		explore.Assert(s.Running() == 0, "a released pool still counts workers")
	})
}
