package backends

import (
	"context"
	"sync"
	"time"
)

// Serve sends each of b's requests through do when it is due, whatever became of earlier
// ones, and returns the score. It is meant for a testing/synctest bubble. Like a pool's
// Do, do either calls work or returns an error.
func (b *Backend) Serve(seed uint64, do func(ctx context.Context, work func()) error) *Score {
	var mu sync.Mutex // guards server and score
	server, score, start := NewServer(b), NewScore(b), time.Now()
	call := func(ctx context.Context, r Request) {
		// Calls that are admitted at one instant would race to the server, and a seed would not
		// decide the run. So each first travels for some microseconds that are its own.
		time.Sleep(1 + r.Arrival%(10*time.Microsecond))
		mu.Lock()
		ready := server.Call(time.Since(start), r)
		score.Answered(r, ready)
		mu.Unlock()
		if ready > r.Deadline {
			<-ctx.Done()
		} else {
			time.Sleep(ready - time.Since(start))
		}
	}
	var callers sync.WaitGroup
	for r := range b.Requests(seed) {
		time.Sleep(r.Arrival - time.Since(start))
		mu.Lock()
		score.Arrived(r)
		mu.Unlock()
		callers.Go(func() {
			ctx, cancel := context.WithDeadline(context.Background(), start.Add(r.Deadline))
			defer cancel()
			_ = do(ctx, func() { call(ctx, r) }) // A refused request is never scored as answered.
		})
	}
	callers.Wait()
	return score
}
