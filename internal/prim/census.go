//go:build census && !explore

package prim

import (
	"sync"
	"sync/atomic"
	"unsafe"
)

// In this build every write is shown to the census before it is made. Each type
// has the size and alignment of the one that it wraps, so words share cache lines
// just as they do in a normal build. A CAS that fails counts: it takes the line.

// Instrumented reports whether this build watches atomic operations, which it
// cannot do for those written in assembly.
const Instrumented = true

// Scan marks a step that visits every P.
func Scan() { note(nil, scan) }

// A Bool is an atomic.Bool whose writes are counted.
type Bool struct{ v atomic.Bool }

func (x *Bool) w() *atomic.Bool { note(unsafe.Pointer(x), write); return &x.v }

func (x *Bool) Load() bool                        { return x.v.Load() }
func (x *Bool) Store(v bool)                      { x.w().Store(v) }
func (x *Bool) Swap(v bool) bool                  { return x.w().Swap(v) }
func (x *Bool) CompareAndSwap(old, new bool) bool { return x.w().CompareAndSwap(old, new) }

// An Int64 is an atomic.Int64 whose writes are counted.
type Int64 struct{ v atomic.Int64 }

func (x *Int64) w() *atomic.Int64 { note(unsafe.Pointer(x), write); return &x.v }

func (x *Int64) Load() int64                        { return x.v.Load() }
func (x *Int64) Store(v int64)                      { x.w().Store(v) }
func (x *Int64) Swap(v int64) int64                 { return x.w().Swap(v) }
func (x *Int64) Add(n int64) int64                  { return x.w().Add(n) }
func (x *Int64) And(mask int64) int64               { return x.w().And(mask) }
func (x *Int64) Or(mask int64) int64                { return x.w().Or(mask) }
func (x *Int64) CompareAndSwap(old, new int64) bool { return x.w().CompareAndSwap(old, new) }

// A Uint64 is an atomic.Uint64 whose writes are counted.
type Uint64 struct{ v atomic.Uint64 }

func (x *Uint64) w() *atomic.Uint64 { note(unsafe.Pointer(x), write); return &x.v }

func (x *Uint64) Load() uint64                        { return x.v.Load() }
func (x *Uint64) Store(v uint64)                      { x.w().Store(v) }
func (x *Uint64) Swap(v uint64) uint64                { return x.w().Swap(v) }
func (x *Uint64) Add(n uint64) uint64                 { return x.w().Add(n) }
func (x *Uint64) And(mask uint64) uint64              { return x.w().And(mask) }
func (x *Uint64) Or(mask uint64) uint64               { return x.w().Or(mask) }
func (x *Uint64) CompareAndSwap(old, new uint64) bool { return x.w().CompareAndSwap(old, new) }

// A Pointer is an atomic.Pointer whose writes are counted.
type Pointer[T any] struct{ v atomic.Pointer[T] }

func (x *Pointer[T]) w() *atomic.Pointer[T] { note(unsafe.Pointer(x), write); return &x.v }

func (x *Pointer[T]) Load() *T                        { return x.v.Load() }
func (x *Pointer[T]) Store(v *T)                      { x.w().Store(v) }
func (x *Pointer[T]) Swap(v *T) *T                    { return x.w().Swap(v) }
func (x *Pointer[T]) CompareAndSwap(old, new *T) bool { return x.w().CompareAndSwap(old, new) }

// A Mutex is a sync.Mutex. Locking and unlocking it count as one write each,
// however many it makes under contention.
type Mutex struct{ mu sync.Mutex }

func (x *Mutex) w(k kind) *sync.Mutex { note(unsafe.Pointer(x), k); return &x.mu }

func (x *Mutex) Lock()         { x.w(lock).Lock() }
func (x *Mutex) TryLock() bool { return x.w(lock).TryLock() }
func (x *Mutex) Unlock()       { x.w(write).Unlock() }
