//go:build !explore

package keyed_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/keyed"
)

// offsets finds where a restarted consumer must resume: at the first unfinished event.
type offsets struct {
	mu       sync.Mutex
	next     int
	finished map[int]bool // those after next
}

func (o *offsets) finish(offset int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.finished[offset] = true; o.finished[o.next]; o.next++ {
		delete(o.finished, o.next)
	}
}

func (o *offsets) committable() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.next
}

// A consumer applies an ordered log of events, each of which is for one account.
type consumer struct {
	queue   *keyed.Queue[string]
	apply   func(account string) error
	backoff time.Duration

	offsets
	failed   sync.Map     // the accounts that it has given up on
	setAside atomic.Int64 // their events, which a real consumer would write to a dead-letter log
}

func newConsumer(pool *forage.Pool, backoff time.Duration, apply func(account string) error) *consumer {
	queue := keyed.New[string](pool, 0) // The reader waits for no one account or slot,
	queue.SetMaxPending(4096)           // and memory is still bounded.
	return &consumer{queue: queue, apply: apply, backoff: backoff, offsets: offsets{finished: map[int]bool{}}}
}

// read queues one event. An account that always failed would fill the queue and stop the
// reader for good, so after five attempts its events are set aside.
func (c *consumer) read(ctx context.Context, offset int, account string) error {
	attempts := 0
	return c.queue.SubmitRetry(ctx, account, func() (retryAfter time.Duration) {
		_, failed := c.failed.Load(account)
		if failed || c.apply(account) != nil {
			if attempts++; !failed && attempts < 5 {
				return c.backoff
			}
			c.failed.Store(account, true)
			c.setAside.Add(1)
		}
		c.finish(offset)
		return 0
	})
}

// One reader feeds an ordered log to many accounts. An event that fails is retried
// before its account's later ones, and no offset is committed past an unfinished event.
func Example_consumer() {
	pool, err := forage.NewPool(8)
	if err != nil {
		log.Fatal(err)
	}
	c := newConsumer(pool, 10*time.Millisecond, func(account string) error {
		if account == "eve" {
			return errors.New("her bank is down")
		}
		return nil
	})
	ctx := context.Background()
	for offset, account := range slices.Repeat([]string{"ada", "bob", "eve"}, 5000) {
		if err := c.read(ctx, offset, account); err != nil {
			log.Fatal(err)
		}
	}

	// Shut down. What has not finished in time is read again after the restart.
	if pool.ReleaseTimeout(30*time.Second) != nil {
		c.queue.DropAll()
	}
	if err := c.queue.Wait(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println("set aside", c.setAside.Load())
	fmt.Println("commit", c.committable())
	// Output:
	// set aside 5000
	// commit 15000
}
