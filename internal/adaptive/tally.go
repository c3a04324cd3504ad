package adaptive

import (
	"math"
	"time"
)

const (
	// A share of timeouts, or a difference in shares, is ignored if it is under minShare.
	minShare    = 0.03
	minTimeouts = 3

	// maxVariance keeps a few outliers from making all comparisons inconclusive.
	maxVariance = 3
)

// An outcome is how a call went.
type outcome int

const (
	answered  outcome = iota
	timedOut          // it failed, after as long as an answer takes
	refused           // the backend turned it away, sooner than that
	abandoned         // its caller left, sooner than that
)

// A result is a call that has an outcome.
type result struct {
	outcome    outcome
	start, end time.Duration
	slots      float64 // its own
	load       float64 // its own slots, and those of the untimed calls that it stands for
	level      int64   // see call
}

// A tally sums the answers, timeouts and abandoned calls among some calls. Times are in nanoseconds.
type tally struct {
	answers, answerTime, answerSquares float64
	timeouts, timeoutTime              float64
	abandonedTime                      float64
}

func (t *tally) add(r result) {
	switch took := float64(r.end - r.start); r.outcome {
	case answered:
		t.answers++
		t.answerTime += took
		t.answerSquares += took * took
	case timedOut:
		t.timeouts++
		t.timeoutTime += took
	case abandoned:
		t.abandonedTime += took
	}
}

func (t tally) calls() float64 { return t.answers + t.timeouts }

// cost returns the run time that was spent for each answer. That of timeouts and abandoned
// calls is included, since they held slots too. It is infinite if all calls timed out.
func (t tally) cost() float64 { return (t.answerTime + t.timeoutTime + t.abandonedTime) / t.answers }

// wasted returns the timeouts' share of the run time of answers and timeouts.
func (t tally) wasted() float64 { return t.timeoutTime / (t.answerTime + t.timeoutTime) }

// variance returns that of the answers' run times, over the square of their mean.
func (t tally) variance() float64 {
	if t.answers < 2 {
		return 0
	}
	return min(max(0, t.answerSquares*t.answers/(t.answerTime*t.answerTime)-1), maxVariance)
}

// stderr returns the relative standard error of the cost, for run times of at least the
// given variance.
func (t tally) stderr(variance float64) float64 {
	w := t.wasted()
	return math.Sqrt((max(variance, t.variance()) + w*w*t.calls()/max(1, t.timeouts)) / max(1, t.answers))
}

func (t tally) timeoutShare() float64 { return t.timeouts / max(1, t.calls()) }

// failing reports whether enough calls timed out to be worth a trial. A few that ended
// sooner than the answers did were cut short by their callers, and not by a queue.
func (t tally) failing() bool {
	return t.timeouts >= minTimeouts && t.timeoutShare() > minShare && (t.timeouts > t.answers || t.wasted() > t.timeoutShare())
}

// collapsed reports whether nearly all calls timed out.
func (t tally) collapsed() bool { return t.timeouts > 4*t.answers }

// timesOutMoreThan reports whether t's share of timeouts is above o's by three standard errors.
func (t tally) timesOutMoreThan(o tally) bool {
	p := (t.timeouts + o.timeouts) / (t.calls() + o.calls())
	return t.timeoutShare()-o.timeoutShare() > max(minShare, 3*math.Sqrt(p*(1-p)*(1/t.calls()+1/o.calls())))
}

// A cohort tallies the calls that start in one span of time, whenever they end.
type cohort struct {
	tally
	from, until time.Duration
}

func (c *cohort) add(r result) {
	if c.from <= r.start && r.start < c.until {
		c.tally.add(r)
	}
}
