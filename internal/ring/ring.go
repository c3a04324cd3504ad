// Package ring is the list in which goroutines stand in line. Unlike
// container/list it is typed, one word wide, and takes nodes that the caller has
// made, so that they can be reused.
package ring

import "iter"

// A Node is a place in at most one List.
type Node[V any] struct {
	prev, next *Node[V] // nil unless it is listed
	Value      V
}

// Listed reports whether n is in a list.
func (n *Node[V]) Listed() bool { return n.next != nil }

// A List is a queue whose nodes can leave from anywhere. The zero value is empty.
// Copying one moves it: the original must then be cleared or dropped.
type List[V any] struct {
	front *Node[V] // of a ring, so front.prev is the back
}

// Empty reports whether l has no node.
func (l *List[V]) Empty() bool { return l.front == nil }

// Front returns the oldest node, or nil.
func (l *List[V]) Front() *Node[V] { return l.front }

// Back returns the newest node of a list that is not empty.
func (l *List[V]) Back() *Node[V] { return l.front.prev }

// Push adds n at the back.
func (l *List[V]) Push(n *Node[V]) {
	if l.front == nil {
		l.front, n.prev = n, n
	} else {
		n.prev = l.front.prev
	}
	n.next = l.front
	n.prev.next, n.next.prev = n, n
}

// Remove takes out n, which must be in l.
func (l *List[V]) Remove(n *Node[V]) {
	if n.next == n {
		l.front = nil
	} else if n.prev.next, n.next.prev = n.next, n.prev; l.front == n {
		l.front = n.next
	}
	n.prev, n.next = nil, nil
}

// Pop removes and returns the oldest node, or nil.
func (l *List[V]) Pop() *Node[V] {
	n := l.front
	if n != nil {
		l.Remove(n)
	}
	return n
}

// Nodes yields each node, the oldest first. The list must not change meanwhile.
func (l *List[V]) Nodes() iter.Seq[*Node[V]] {
	return func(yield func(*Node[V]) bool) {
		for n := l.front; n != nil && yield(n) && n.next != l.front; n = n.next {
		}
	}
}

// Values returns a copy of the values, the oldest first.
func (l *List[V]) Values() (values []V) {
	for n := range l.Nodes() {
		values = append(values, n.Value)
	}
	return values
}
