// Package stream runs a function over a sequence on a [forage.Pool]. [Map] yields
// the results in order, and [ForEach] only reports the first error. Both take a
// nil context for one that is never done, and return an error for any other nil
// argument.
//
// # The pool's limit
//
// This section describes a pool whose limit is not strict, and the next says what differs.
//
// A stream makes at most as many calls of f at once as the pool and each pool above
// it allow: 1,024 if none has a limit, and never more than 65,536.
// It notices Tune when a call next ends. It holds a slot
// only while it has an item to run, and hands the slot back after about a
// millisecond or one item, whichever is longer, so the pool's other users get
// their turn. On a full pool it keeps one place in line, which does not count as a
// blocked submitter and is never shed.
//
// Every call of f holds a slot, with one exception. The tasks that fill a pool may
// be waiting for the stream, so a stream that has no slot at all runs its items
// one at a time on a goroutine of its own, until it gets one. As with the caller of
// [forage.Join], that call does not count against the pool's size. This begins at
// once if the first item has to wait for room, and otherwise after a millisecond or
// two without a worker. So streams can be chained, nested and run from tasks on a
// pool of any size, but a pool does not cap the sum of many streams' calls. The
// pool's Wait and ReleaseTimeout wait for such a call too.
//
// A pool that is full and lets nobody wait when the first item arrives fails the
// stream with [forage.ErrPoolOverload]. Once under way, a stream makes do with the
// slots that it can get, so shedding slows it and never fails it. A released pool
// fails the first item that needs a new slot with [forage.ErrPoolClosed].
//
// The pool's Stats and timings count each hold of a slot as one task, and
// [forage.Pool.Longest] gives it f's name. They miss a call that holds no slot.
//
// # A strict limit
//
// On a pool with [forage.WithStrictLimit] every call of f holds a slot, so the pool caps
// the sum of all streams' calls. Whenever a stream has an item to run and holds no slot,
// it waits as one call of SubmitContext does. It takes a place in the backlog if there
// is one. Otherwise it counts in Waiting and against MaxBlockingTasks, and can be shed.
// A refusal fails the next item with [forage.ErrPoolOverload], even if the stream is
// under way. Only the first item is tried a second time, a millisecond later, if the
// pool lets nobody wait.
//
// Chained streams work at any size, if the pool lets each of them wait. But a stream
// that is run from a task of the same strict pool, or from another stream's f, can
// deadlock as a nested Submit can.
//
// # The source
//
// The source runs on a goroutine of its own and holds no slot. It is read ahead by
// up to 8 items for each call that may run at once, and by up to 2,048 more while
// items pass quickly. If the stream ends early, what was read ahead is dropped.
//
// So, unlike in a serial loop, the source runs at the same time as f and the loop's body.
// It must not reuse the memory of an item that it has yielded: yield Scanner.Text, or
// a clone of Scanner.Bytes, or items will silently be overwritten. Nor may it read what
// they write: ranging over a map that the body changes is a fatal error, so collect the
// keys first.
//
// A stream that ends waits for every call of f, and for the source to return. But
// nothing can interrupt a source that is blocked, so after a quarter of a second
// the stream leaves it behind. Its goroutine then lasts until its next yield, which
// returns false and drops the item; a panic there crashes the program. To leave
// nothing, have the source watch a context, and cancel that before breaking.
//
// # Panics
//
// A panic in f or the source ends the stream as an error would. When the other
// calls have ended, the caller panics with a [*forage.PanicError]. It does so even
// if an error or a break ended the stream first. If it is runtime.Goexit that ends
// the stream, the caller's goroutine exits too.
package stream

import (
	"context"
	"errors"
	"iter"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
)

// Map yields f's result for each item of in, in order, each as soon as it and
// those before it are ready. Every range over the result reads in anew.
//
// The source runs ahead on another goroutine. It must not reuse an item's buffer, as
// Scanner.Bytes does, or read anything, such as a map, that f or the loop's body writes.
//
// If an item fails, the items before it finish and are yielded. Then comes its
// error, with the zero R, and then nothing. Only later items are cancelled, so the
// error is the one that a serial loop would have met. Once ctx is done, ctx.Err()
// takes the place of the next result. Breaking out of the loop cancels all calls
// of f and waits for them.
//
// An item's context lasts until the loop's body has finished with its result, so a
// result may depend on it, as the body of an HTTP response does.
func Map[T, R any](ctx context.Context, p *forage.Pool, in iter.Seq[T], f func(context.Context, T) (R, error)) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		err := check(p, in == nil, f == nil)
		if err == nil {
			s := newStream(ctx, hook.As(p, f), f, true)
			first := s.start(in)
			defer s.close()
			err = s.deliver(first, yield)
		}
		if err != nil {
			var zero R
			yield(zero, err)
		}
	}
}

// ForEach calls f for each item of in, in no particular order, and returns when
// all calls have ended. A slow item does not hold up the others.
//
// The source runs ahead on another goroutine. It must not reuse an item's buffer, as
// Scanner.Bytes does, or read anything, such as a map, that f writes.
//
// The first error or panic cancels the context of the other calls, with itself as
// the cause, and items that have not started are skipped. So they are once ctx is
// done. ForEach returns the first error, or else ctx.Err().
func ForEach[T any](ctx context.Context, p *forage.Pool, in iter.Seq[T], f func(context.Context, T) error) error {
	if err := check(p, in == nil, f == nil); err != nil {
		return err
	}
	s := newStream(ctx, hook.As(p, f), func(ctx context.Context, v T) (struct{}, error) { return struct{}{}, f(ctx, v) }, false)
	s.start(in)
	select {
	case <-s.ready:
	case <-s.ctx.Done():
	}
	s.close()
	return s.result()
}

func check(p *forage.Pool, nilSource, nilFunc bool) error {
	switch {
	case p == nil:
		return errors.New("stream: the pool is nil")
	case *p == forage.Pool{}:
		return errors.New("stream: the pool was not made by NewPool")
	case nilSource:
		return errors.New("stream: the source is nil")
	case nilFunc:
		return errors.New("stream: the function is nil")
	}
	return nil
}

// deliver is the consumer. It yields results, from the start of seg, and returns the
// error that is to follow them, if any.
func (s *stream[T, R]) deliver(seg *segment[T, R], yield func(R, error) bool) error {
	for index := int64(0); ; {
		it := &seg.items[index-seg.base]
		if index >= s.cut.Load() {
			return s.result()
		}
		if err := s.parent.Err(); err != nil {
			return err
		}
		if !it.await() {
			select {
			case <-s.ready:
			case <-s.parent.Done():
			}
			continue
		}
		if !yield(take(&it.out), nil) {
			return nil
		}
		it.ctx.end()
		s.release(s.yielded.Add(1))
		index++
		if index == seg.base+segmentLen {
			seg = take(&seg.next) // A context that f has kept must not keep later segments.
		}
	}
}
