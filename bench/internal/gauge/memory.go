// Package gauge reads what the process uses of the CPU and of memory.
package gauge

import (
	"runtime"
	"runtime/metrics"
	"sync"
	"time"
)

// A Peak is the most that the process had at any one time.
type Peak struct{ Bytes, Goroutines float64 }

// Watch calls f, and reads the size of the heap and stacks once a period until it returns.
// Pages that are free but not yet given back to the system count, so a peak between two
// readings still shows in the second. So does one from before the call, unless the caller
// has called debug.FreeOSMemory.
func Watch(period time.Duration, f func()) (peak Peak) {
	classes := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/unused:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"},
	}
	read := func() {
		metrics.Read(classes)
		bytes := 0.0
		for _, class := range classes {
			bytes += float64(class.Value.Uint64())
		}
		peak = Peak{max(peak.Bytes, bytes), max(peak.Goroutines, float64(runtime.NumGoroutine()))}
	}
	read() // The first reading is slow.
	var watcher sync.WaitGroup
	ended := make(chan struct{})
	watcher.Go(func() {
		for tick := time.Tick(period); ; read() {
			select {
			case <-tick:
			case <-ended:
				return
			}
		}
	})
	f()
	close(ended)
	watcher.Wait()
	read()
	return peak
}
