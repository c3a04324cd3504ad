//go:build census && !explore

package prim

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
)

const lineSize = 64

// A Census is what all Ps did through this package during one call of Count.
type Census struct {
	Ps     int   // Ps that wrote anything
	Writes int   // atomic writes, locks and unlocks
	Locks  int   // locks alone
	Scans  Sites // steps that visited every P

	Shared []Line // cache lines that several Ps wrote, the most foreign writes first
}

// A Line is the writes to one cache line. One theft makes a deque's line shared
// for a whole census, so foreign writes are the better measure of contention.
type Line struct {
	Ps      int // Ps that wrote it
	Writes  int
	Foreign Sites // writes by other Ps than the one that wrote it most
}

// Sites counts events by the function that caused them, and its caller.
type Sites map[string]int

// Total returns the number of events.
func (s Sites) Total() (n int) {
	for _, count := range s {
		n += count
	}
	return n
}

type kind uint8

const (
	write kind = iota
	lock
	scan
)

type event struct {
	// The word written, or nil for a scan. Holding it keeps its memory from being
	// reused, which would look like sharing.
	word unsafe.Pointer
	kind kind
	site [2]uintptr
}

var (
	censusMu sync.Mutex // held by Count
	counting atomic.Bool

	// A ledger belongs to whoever is pinned to its P and finds counting set
	// after setting busy. Otherwise it belongs to Count.
	ledgers [1024]struct {
		busy   atomic.Bool
		events map[event]int
		_      [112]byte
	}
)

// note records an event in the ledger of the caller's P.
func note(word unsafe.Pointer, k kind) {
	if !counting.Load() {
		return
	}
	e := event{word: word, kind: k}
	// Skip Callers, note, and either w and its method or Scan and procs.scan.
	runtime.Callers(4, e.site[:])
	id := Pin()
	if id >= len(ledgers) {
		Unpin(id)
		panic("prim: a census counts at most 1024 Ps")
	}
	l := &ledgers[id]
	if l.busy.Store(true); counting.Load() {
		if l.events == nil {
			l.events = map[event]int{}
		}
		l.events[e]++
	}
	l.busy.Store(false)
	Unpin(id)
}

// Count calls f and returns what the whole process did meanwhile.
func Count(f func()) Census {
	censusMu.Lock()
	defer censusMu.Unlock()
	counting.Store(true)
	f()
	counting.Store(false)

	c := Census{Scans: Sites{}}
	lines := map[uintptr][]Sites{} // for each line, the writes of each P that made any
	for id := range ledgers {
		l := &ledgers[id]
		for l.busy.Load() {
			runtime.Gosched()
		}
		for line, sites := range c.add(l.events) {
			lines[line] = append(lines[line], sites)
		}
		l.events = nil
	}
	for writers := range maps.Values(lines) {
		if len(writers) > 1 {
			c.Shared = append(c.Shared, sharedLine(writers))
		}
	}
	slices.SortFunc(c.Shared, func(a, b Line) int { return cmp.Compare(b.Foreign.Total(), a.Foreign.Total()) })
	return c
}

// add counts the events of one P, and returns its writes by cache line.
func (c *Census) add(events map[event]int) map[uintptr]Sites {
	lines := map[uintptr]Sites{}
	for e, n := range events {
		switch e.kind {
		case scan:
			c.Scans[siteName(e.site)] += n
			continue
		case lock:
			c.Locks += n
		}
		c.Writes += n
		line := uintptr(e.word) / lineSize
		if lines[line] == nil {
			lines[line] = Sites{}
		}
		lines[line][siteName(e.site)] += n
	}
	if len(lines) > 0 {
		c.Ps++
	}
	return lines
}

func sharedLine(writers []Sites) Line {
	slices.SortFunc(writers, func(a, b Sites) int { return cmp.Compare(b.Total(), a.Total()) })
	l := Line{Ps: len(writers), Foreign: Sites{}}
	for _, sites := range writers[1:] {
		for site, n := range sites {
			l.Foreign[site] += n
		}
	}
	l.Writes = writers[0].Total() + l.Foreign.Total()
	return l
}

var (
	qualifiers = regexp.MustCompile(`^\w+\.|[(*)]|\[\.\.\.\]`)
	siteNames  = map[[2]uintptr]string{} // guarded by censusMu
)

// siteName returns a name like "index.grab < deque.grabHalf".
func siteName(site [2]uintptr) string {
	if siteNames[site] == "" {
		frames := runtime.CallersFrames(site[:])
		next := func() string {
			frame, _ := frames.Next()
			return qualifiers.ReplaceAllString(path.Base(frame.Function), "")
		}
		siteNames[site] = next() + " < " + next()
	}
	return siteNames[site]
}
