package cycles

import (
	"cmp"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/internal/prim"
)

// With FORAGE_WANT_CLOCK, a run under an emulated CPU proves that it has tested the
// clock it was meant to. qemu shows a program the host's clock source, unless it is
// given -L testdata/arm64.
func TestName(t *testing.T) {
	require.Equal(t, cmp.Or(os.Getenv("FORAGE_WANT_CLOCK"), clockOfMachine()), Name())
	require.Equal(t, Name() != "go", New().scale != nil)
}

// clockOfMachine asks the kernel what steady asks the CPU.
func clockOfMachine() string {
	says := func(file, word string) bool {
		text, _ := os.ReadFile(file) // A missing file says nothing.
		return slices.Contains(strings.Fields(string(text)), word)
	}
	switch {
	case !haveAsm:
		return "go"
	case runtime.GOARCH == "arm64" && (runtime.GOOS == "darwin" || says(clocksourceFile, "arch_sys_counter")):
		return "cntvct"
	case runtime.GOARCH == "amd64" && says(clocksourceFile, "tsc") &&
		says("/proc/cpuinfo", "nonstop_tsc") && says("/proc/cpuinfo", "rdtscp"):
		return "rdtsc"
	}
	return "go"
}

func TestVouched(t *testing.T) {
	for _, c := range []struct {
		platform, source string
		want             bool
	}{
		{"linux/amd64", "tsc\n", true},
		{"linux/amd64", "tsc-early\n", false},
		{"linux/amd64", "kvm-clock\n", false},
		{"linux/amd64", "hpet\n", false},
		{"linux/amd64", "", false},
		{"linux/arm64", "arch_sys_counter\n", true},
		{"linux/arm64", "tsc\n", false},
		{"linux/arm64", "", false},
		{"darwin/arm64", "", true},
		{"darwin/amd64", "", false},
		{"windows/amd64", "tsc\n", false},
	} {
		assert.Equal(t, c.want, vouched(c.platform, func(string) ([]byte, error) {
			if c.source == "" {
				return nil, fs.ErrNotExist
			}
			return []byte(c.source), nil
		}), "%+v", c)
	}
}

// Each reading lies between two of Go's, however long any of them takes.
func TestClockAgreesWithGo(t *testing.T) {
	const slack = period / 10 // for a change in the rate of Go's clock
	early := time.Now()
	c := New()
	late := time.Now()
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for time.Since(late) < 6*period {
				least, now, most := time.Since(late), pinnedNow(&c), time.Since(early)
				if now < max(least-slack, 0) || now > most+slack {
					t.Errorf("read %v between %v and %v", now, least, most)
					return
				}
			}
		})
	}
	wg.Wait()
}

func pinnedNow(c *Clock) time.Duration {
	if haveAsm { // The explorer allows no pin outside a scenario.
		defer prim.Unpin(prim.Pin())
	}
	return c.Now()
}

// calibrated returns a clock that has begun to read the counter.
func calibrated(tb testing.TB) Clock {
	c := New()
	if c.scale == nil {
		tb.Skip("the counter is not in use")
	}
	require.Eventually(tb, func() bool {
		c.Now()
		_, ok := c.scale.convert(ticks())
		return ok
	}, time.Minute, time.Millisecond)
	return c
}

func TestCounterComesIntoUse(t *testing.T) {
	c := calibrated(t)
	require.Zero(t, testing.AllocsPerRun(1000, func() { c.Now() }))
	c.origin += time.Hour
	require.Zero(t, c.Now(), "a reading from before the origin")
}

func TestClockInBubble(t *testing.T) {
	var escaped Clock
	for range 2 {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Minute)
			escaped = New()
			require.Zero(t, escaped.Now())
			time.Sleep(time.Hour + 1)
			require.Equal(t, time.Hour+1, escaped.Now())
		})
		require.Zero(t, escaped.Now())
	}
}

func TestOutsideClockIgnoresBubble(t *testing.T) {
	early := time.Now()
	c := New()
	var inside time.Duration
	synctest.Test(t, func(*testing.T) { inside = c.Now() })
	require.GreaterOrEqual(t, inside, time.Duration(0))
	require.LessOrEqual(t, inside, time.Since(early)+period)
}

func BenchmarkClock(b *testing.B) {
	b.Run("counter", func(b *testing.B) {
		calibrated(b)
		for b.Loop() {
			ticks()
		}
	})
	b.Run("Clock.Now", func(b *testing.B) {
		c := New()
		for b.Loop() {
			c.Now()
		}
	})
	b.Run("time.Since", func(b *testing.B) {
		start := time.Now()
		for b.Loop() {
			_ = time.Since(start)
		}
	})
}
