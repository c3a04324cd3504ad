package explore

// A word is a value on which every operation is a point.
type word[T comparable] struct {
	object
	v T
}

// Load returns the value.
func (w *word[T]) Load() T {
	r := active()
	r.point("Load")
	r.read(&w.object)
	return w.v
}

// Store sets the value.
func (w *word[T]) Store(v T) { w.swap("Store", v) }

// Swap sets the value and returns the old one.
func (w *word[T]) Swap(v T) T { return w.swap("Swap", v) }

func (w *word[T]) swap(op string, v T) T {
	r := active()
	r.point(op)
	v, w.v = w.v, v
	r.wrote(&w.object)
	return v
}

// CompareAndSwap sets the value to v if it is old, and reports whether it was.
func (w *word[T]) CompareAndSwap(old, v T) bool {
	r := active()
	r.point("CompareAndSwap")
	if w.v != old {
		r.read(&w.object)
		return false
	}
	w.v = v
	r.wrote(&w.object)
	return true
}

// Bool stands in for atomic.Bool.
type Bool struct{ word[bool] }

// Pointer stands in for atomic.Pointer.
type Pointer[T any] struct{ word[*T] }

// Int stands in for the atomic integers.
type Int[T int32 | int64 | uint32 | uint64] struct{ word[T] }

// Add adds delta and returns the new value.
func (w *Int[T]) Add(delta T) T {
	return w.update("Add", func(v T) T { return v + delta }) + delta
}

// And clears the bits that mask lacks and returns the old value.
func (w *Int[T]) And(mask T) T { return w.update("And", func(v T) T { return v & mask }) }

// Or sets the bits of mask and returns the old value.
func (w *Int[T]) Or(mask T) T { return w.update("Or", func(v T) T { return v | mask }) }

func (w *Int[T]) update(op string, f func(T) T) T {
	r := active()
	r.point(op)
	old := w.v
	w.v = f(old)
	r.wrote(&w.object)
	return old
}
