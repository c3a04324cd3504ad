// Package cycles is what it takes to time tasks that are shorter than a call of
// time.Since: a clock that reads the CPU's counter.
//
// The counter is used only where it is steady and the same on every core, and even
// there Go's clock has the last word: the counter only fills in the few
// milliseconds since Go's was last read. scale.go says how.
package cycles

import (
	"os"
	"runtime"
	"strings"
	"sync"
	"time"
)

// A Clock tells the time since New made it. It never changes, and may be copied.
type Clock struct {
	scale  *scale        // nil if Go's clock is used
	origin time.Duration // the scale's time at New
	start  time.Time     // Go's time at New
}

// New returns a clock that starts now. Made in a testing/synctest bubble, it keeps
// the bubble's time. The first call may read a file, so the caller must not be
// pinned to a P.
func New() Clock {
	c := Clock{start: time.Now()}
	if !bubbled(c.start) {
		if c.scale = hardware(); c.scale != nil {
			c.origin = c.Now()
		}
	}
	return c
}

// Now returns the time since New, which is never negative. It does not block: any
// goroutine may call it, pinned to a P or not.
//
// A later reading can be less than an earlier one: by a microsecond or so, or by up
// to period if the counter has jumped. Take a negative difference for zero.
//
// A clock that is read across the edge of a bubble cannot see its own time. It runs
// late, perhaps as late as zero.
func (c *Clock) Now() time.Duration {
	if c.scale == nil {
		return c.sinceStart()
	}
	now, ok := c.scale.convert(ticks())
	if !ok {
		now = c.scale.renew()
	}
	return max(now-c.origin, 0)
}

func (c *Clock) sinceStart() time.Duration {
	if bubbled(c.start) && !bubbled(time.Now()) {
		return 0
	}
	return max(time.Since(c.start), 0)
}

// bubbled reports whether time.Now returned t in a bubble. Only there does it leave
// out the monotonic reading, which is all that Round(0) strips.
func bubbled(t time.Time) bool { return t == t.Round(0) }

// Name returns what clocks made outside a bubble read: "rdtsc", "cntvct" or "go".
func Name() string {
	if hardware() == nil {
		return "go"
	}
	return counterName
}

// hardware returns the scale that all clocks share, or nil if the counter is not to
// be used.
var hardware = sync.OnceValue(func() *scale {
	if !steady() || !vouched(runtime.GOOS+"/"+runtime.GOARCH, os.ReadFile) {
		return nil
	}
	return newScale(orderedTicks, func() time.Duration { return time.Since(epoch) })
})

// epoch is taken on import, which is never in a bubble.
var epoch = time.Now()

const clocksourceFile = "/sys/devices/system/clocksource/clocksource0/current_clocksource"

// vouched reports whether the system keeps its own time by the counter. No CPU can
// tell whether its counter agrees with those of the others; a kernel checks.
func vouched(platform string, readFile func(string) ([]byte, error)) bool {
	uses := func(source string) bool {
		text, err := readFile(clocksourceFile)
		return err == nil && strings.TrimSpace(string(text)) == source
	}
	switch platform {
	case "linux/amd64":
		return uses("tsc")
	case "linux/arm64":
		return uses("arch_sys_counter")
	case "darwin/arm64": // It has no other source.
		return true
	}
	return false
}
