package cycles

import (
	"math"
	"sync/atomic"
	"time"
)

// A scale turns readings of the counter into Go's monotonic time.
//
// It does so by a line, which starts at a reading of both clocks and ends one period
// later. Whoever finds the counter off the line, because time has passed or because
// the counter has jumped, reads Go's clock instead, and draws the next line if one
// is due. So nobody waits for a calibration, nothing runs while nobody asks, and
// three things hold:
//
//	bounded    Whatever the counter jumps to, the time is within a period of Go's.
//	confirmed  A line is used only if the last two intervals gave the same rate, so
//	           a jump is not mistaken for a change of speed.
//	behind     Each doubt is settled towards the earlier time, so while both clocks
//	           are steady the step from one line to the next is forwards.
type scale struct {
	line atomic.Pointer[line] // written by renew, once a period at most

	ticks func() uint64        // the counter, read after all earlier instructions
	now   func() time.Duration // Go's clock
	_     [40]byte             // Every core reads this cache line: keep writers off it.
}

// A line never changes once it is published.
type line struct {
	before, after uint64        // the counter on either side of...
	start         time.Duration // ...this reading of Go's clock
	rate          float64       // nanoseconds a tick, since the previous line

	slope  uint64 // rate, with slopeBits bits of fraction
	length uint64 // ticks in a period, or 0 if the rate is not confirmed
	_      [16]byte
}

const (
	// period bounds the harm of a jump. It is long enough that renewal, with its
	// one allocation, does not show in BenchmarkClock.
	period = 10 * time.Millisecond

	// maxBlur is the longest that a reading of both clocks may take, and so about
	// the most that a line starts behind. A longer one was interrupted.
	maxBlur = 2 * time.Microsecond

	// tolerance is how far two rates may differ and be the same. It leaves room for
	// maxBlur and for the 500 parts per million by which NTP slews Go's clock.
	tolerance = 1e-3

	minRate, maxRate = 0.01, 1000 // 100 GHz and 1 MHz
	slopeBits        = 32         // period<<slopeBits fits in 64 bits
)

// newScale reads neither clock, since its caller may be in a bubble. Its first line
// is due at once.
func newScale(ticks func() uint64, now func() time.Duration) *scale {
	s := &scale{ticks: ticks, now: now}
	s.line.Store(&line{start: -period})
	return s
}

// convert returns the time at which the counter read ticks, if that is on the line.
func (s *scale) convert(ticks uint64) (time.Duration, bool) {
	l := s.line.Load()
	n := ticks - l.after // huge if the counter has stepped back
	return l.start + time.Duration(n*l.slope>>slopeBits), n < l.length
}

// renew returns the time by Go's clock, and draws a new line if one is due.
func (s *scale) renew() time.Duration {
	old := s.line.Load()
	if now := s.now(); old.start <= now && now < old.start+period {
		return now
	}
	if bubbled(time.Now()) { // A bubble's time must not reach other clocks.
		return old.start
	}
	l := new(line)
	l.before = s.ticks()
	l.start = s.now()
	l.after = s.ticks()
	l.fit(old)
	s.line.CompareAndSwap(old, l) // The loser's line is no better than the winner's.
	return l.start
}

// fit measures the rate since old, and gives l a length if that is confirmed.
func (l *line) fit(old *line) {
	l.rate = float64(l.start-old.start) / float64(l.after-old.before)
	plausible := minRate <= l.rate && l.rate <= maxRate
	sharp := float64(l.after-l.before)*l.rate <= float64(maxBlur)
	if plausible && sharp && math.Abs(l.rate-old.rate) <= tolerance*l.rate {
		l.slope = uint64(l.rate * (1 << slopeBits))
		l.length = uint64(float64(period) / l.rate)
	}
}
