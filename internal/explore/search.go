package explore

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// A Config describes the machine that a program runs on, and how far to search.
type Config struct {
	// Procs is how many Ps goroutines start on and move among; 0 means 2. One
	// that finds them all pinned gets a further P, as if GOMAXPROCS had grown.
	Procs int

	// Timers lets a timer fire at any point. Without it only Fire fires them.
	Timers bool

	// AfterWrites gives the exhaustive phase a point after each write as well, for
	// code that hands plain memory over. Half the random runs always have those.
	AfterWrites bool

	// Bound is the most preemptions in the exhaustive phase; -1 skips the phase.
	Bound int

	// MaxRuns, if positive, cuts that phase short. Schedules of one preemption
	// or none are run regardless.
	MaxRuns int

	// Random is the number of runs in the random phase, and Seed its seed.
	Random int
	Seed   uint64
}

func (c *Config) procs() int {
	if c.Procs <= 0 {
		return 2
	}
	return min(c.Procs, maxThreads)
}

// A Result says how far a search got.
type Result struct {
	Exhausted int // every schedule with this many preemptions passed; -1 if none
	Runs      int // in the exhaustive phase
	Random    int // runs in the random phase
	Steps     int // in all runs together
	Failure   *Failure
}

func (r Result) String() string {
	return fmt.Sprintf("preemptions exhausted: %d, schedules: %d, random: %d, steps: %d",
		r.Exhausted, r.Runs, r.Random, r.Steps)
}

// A Failure is a run that failed an assertion, panicked, deadlocked, did not
// end, or broke a rule of pinning, locking or parking.
type Failure struct {
	Message  string
	Schedule string // for Replay
	Trace    string // a line for each turn that a goroutine took
	Steps    string // a line for each step
}

// Search runs main under one schedule after another, until one fails. A run
// ends when main and every goroutine that it started have ended.
func Search(cfg Config, main func()) Result {
	defer stopIdleCoroutines()
	s := search{cfg: cfg, main: main, Result: Result{Exhausted: -1}}
	s.rng = rand.New(rand.NewPCG(cfg.Seed, 0))
	if s.exhaust(); s.Failure == nil {
		s.sample()
	}
	return s.Result
}

// Replay runs main under the given Failure.Schedule, and returns how that run
// failed, or nil.
func Replay(cfg Config, text string, main func()) (*Failure, error) {
	s, err := parseSchedule(text)
	if err != nil {
		return nil, err
	}
	defer stopIdleCoroutines()
	return replay(&cfg, s, main), nil
}

func replay(cfg *Config, s schedule, main func()) *Failure {
	var r run
	var tr trace
	r.execute(cfg, chooser{script: s.picks, late: s.late}, &tr, main)
	if r.failure == "" && len(r.script) == 0 {
		return nil
	}
	if r.failure == "" {
		r.failure = diverged
	}
	return &Failure{Message: r.failure, Schedule: s.String(), Trace: tr.turns(r.live &^ r.timers), Steps: tr.steps()}
}

type search struct {
	cfg  Config
	main func()
	rng  *rand.Rand
	run  run
	Result
}

func (s *search) exhaust() {
	if s.cfg.Bound < 0 {
		return
	}
	f := newFrontier(s.cfg.Bound)
	var picks []pick
	for cost := range f.pending {
		f.cost = cost
		// Should MaxRuns end this level early, let it have seen a fair sample.
		level := f.pending[cost]
		s.rng.Shuffle(len(level), func(i, j int) { level[i], level[j] = level[j], level[i] })
		for {
			var ok bool
			if picks, ok = f.next(picks[:0]); !ok {
				break
			}
			if cost > 1 && s.cfg.MaxRuns > 0 && s.Runs >= s.cfg.MaxRuns {
				return
			}
			s.Runs++
			if !s.passes(chooser{script: picks, late: s.cfg.AfterWrites, frontier: f}) {
				s.report(schedule{picks, s.cfg.AfterWrites})
				return
			}
		}
		s.Exhausted = cost
	}
}

func (s *search) sample() {
	z := &randomizer{rng: s.rng, asked: s.run.points}
	for s.Random < s.cfg.Random {
		s.Random++
		z.reset()
		late := s.Random%2 == 0
		if !s.passes(chooser{random: z, late: late}) {
			s.report(schedule{slices.Clone(z.picks), late})
			return
		}
	}
}

func (s *search) passes(c chooser) bool {
	s.run.execute(&s.cfg, c, nil, s.main)
	s.Steps += s.run.points
	if s.run.failure == "" && len(s.run.script) > 0 {
		s.run.failure = diverged
	}
	return s.run.failure == ""
}

// report runs a failed schedule again, this time with a trace.
func (s *search) report(failed schedule) {
	if s.Failure = replay(&s.cfg, failed, s.main); s.Failure == nil {
		s.Failure = &Failure{Message: s.run.failure + "\n" + diverged, Schedule: failed.String()}
	}
}
