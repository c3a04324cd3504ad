package locktest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	returned = "returned"
	exited   = "exited"
)

var errSection = errors.New("a section's panic")

// endings pairs each way for a section to end with what its caller must see.
var endings = []struct {
	section func()
	want    any
}{
	{func() {}, returned},
	{func() { panic(errSection) }, errSection},
	{runtime.Goexit, exited},
	{func() { panic(42) }, 42},
	{func() { defer runtime.Goexit(); runtime.Goexit() }, exited},
	{func() { defer panic(43); runtime.Goexit() }, 43},
	{func() { defer runtime.Goexit(); panic(44) }, exited},
}

// observe calls Do on a new goroutine, and delivers how the call ended:
// returned, exited or the value of its panic.
func observe(l Lock, section func()) <-chan any {
	seen := make(chan any, 1)
	go func() {
		var end any = exited
		defer func() {
			if v := recover(); v != nil {
				end = v
			}
			seen <- end
		}()
		l.Do(section)
		end = returned
	}()
	return seen
}

func endingsOfQueuedSections(t *testing.T, l Lock) {
	gate := make(chan struct{})
	first := observe(l, func() { <-gate })
	var seen []<-chan any
	for i := range 40 * len(endings) {
		synctest.Wait()
		seen = append(seen, observe(l, endings[i%len(endings)].section))
	}
	synctest.Wait()
	close(gate)
	assert.Equal(t, returned, <-first, "another section's ending reached the first caller")
	for i, end := range seen {
		assert.Equal(t, endings[i%len(endings)].want, <-end)
	}
	assert.Equal(t, returned, <-observe(l, func() {}))
}

func endingsOfFirstSection(t *testing.T, l Lock) {
	for _, e := range endings {
		assert.Equal(t, e.want, <-observe(l, e.section), "with nobody waiting")

		gate := make(chan struct{})
		first := observe(l, func() { <-gate; e.section() })
		synctest.Wait()
		second := observe(l, func() {})
		synctest.Wait()
		close(gate)
		assert.Equal(t, e.want, <-first)
		assert.Equal(t, returned, <-second)
	}
}

func endingsUnderContention(t *testing.T, l Lock) {
	const callers, calls = 6, 300
	var wg sync.WaitGroup
	n := 0
	for c := range callers {
		wg.Go(func() {
			for i := range calls {
				e := endings[(c+i)%len(endings)]
				assert.Equal(t, e.want, <-observe(l, func() {
					n++
					runtime.Gosched()
					e.section()
				}))
			}
		})
	}
	wg.Wait()
	assert.Equal(t, callers*calls, n)
}

func goexitInGo(t *testing.T, l Lock) {
	n := 0
	for range 3 {
		l.Go(func() { n++; runtime.Goexit() })
	}
	assert.Equal(t, returned, <-observe(l, func() { n *= 10 }))
	assert.Equal(t, 30, n)
}

func nilSection(t *testing.T, l Lock) {
	assert.PanicsWithValue(t, "batchlock: Do of a nil function", func() { l.Do(nil) })
	assert.PanicsWithValue(t, "batchlock: Go of a nil function", func() { l.Go(nil) })
	assert.Equal(t, returned, <-observe(l, func() {}))
}

func faultySection() { panic(errSection) }

func panicInGoCrashes(t *testing.T, l Lock) {
	const child = "LOCKTEST_CRASH"
	if os.Getenv(child) != "" {
		l.Go(faultySection)
		l.Do(func() { fmt.Println("a later section ran") })
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
	cmd.Env = append(os.Environ(), child+"=1", "GOTRACEBACK=single")
	out, err := cmd.CombinedOutput()
	if errors.Is(err, syscall.ENOEXEC) {
		t.Skip("an emulated test binary cannot run itself")
	}
	var exit *exec.ExitError
	require.ErrorAs(t, err, &exit, "%s", out)
	assert.Contains(t, string(out), "panic: "+errSection.Error())
	assert.Contains(t, string(out), "faultySection")
	assert.NotContains(t, string(out), "a later section ran")
}
