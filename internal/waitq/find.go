package waitq

// FindCaller returns a waiter that is not detached and that match accepts, or nil. It tries
// the oldest such waiter of q, and then that of each descendant.
func (q *Queue[V]) FindCaller(match func(V) bool) *Waiter[V] {
	if w := q.callers.oldest; w != nil && match(w.Value) {
		return w
	}
	if q.Waiting() > q.blocked {
		for child := range q.busy.Nodes() {
			if w := child.Value.FindCaller(match); w != nil {
				return w
			}
		}
	}
	return nil
}
