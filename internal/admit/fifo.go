package admit

// A fifo is a queue in a slice. Its zero value is empty, and its memory follows its length.
type fifo[T any] struct {
	items []T // items[:head] have been popped and cleared
	head  int
}

func (q *fifo[T]) len() int { return len(q.items) - q.head }

func (q *fifo[T]) push(item T) {
	if len(q.items) == cap(q.items) {
		q.compact()
	}
	q.items = append(q.items, item)
}

func (q *fifo[T]) pushAll(items []T) {
	if len(q.items)+len(items) > cap(q.items) {
		q.compact()
	}
	q.items = append(q.items, items...)
}

// compact moves the items to the front of the slice, if that frees more than it copies.
func (q *fifo[T]) compact() {
	if q.head > q.len() {
		n := copy(q.items, q.items[q.head:])
		clear(q.items[q.head:])
		q.items, q.head = q.items[:n], 0
	}
}

// pop removes the oldest item, which there must be.
func (q *fifo[T]) pop() T {
	item := take(&q.items[q.head])
	q.head++
	if q.len() == 0 {
		q.items, q.head = q.items[:0], 0
		if cap(q.items) > 4*maxChunk {
			q.items = nil
		}
	}
	return item
}
