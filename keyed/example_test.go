//go:build !explore

package keyed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/forage/forage"
	"github.com/forage/forage/keyed"
)

// Each account's events are applied in order, so an account needs no lock.
func Example() {
	pool, err := forage.NewPool(8)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()
	queue := keyed.New[string](pool, 100)

	histories := map[string]*[]string{"ada": {}, "bob": {}}
	ctx := context.Background()
	for _, event := range []struct{ account, action string }{
		{"ada", "open"}, {"bob", "open"}, {"ada", "deposit"}, {"bob", "close"}, {"ada", "withdraw"},
	} {
		history := histories[event.account]
		err := queue.Submit(ctx, event.account, func() { *history = append(*history, event.action) })
		if err != nil {
			log.Fatal(err)
		}
	}
	if err := queue.Wait(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(*histories["ada"], *histories["bob"])
	// Output: [open deposit withdraw] [open close]
}

// A client that has stopped reading loses its own messages, and delays nobody's.
func ExampleQueue_TrySubmit() {
	pool, err := forage.NewPool(8)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()
	outbox := keyed.New[string](pool, 1)

	reading := make(chan struct{})
	send := func() { <-reading }
	for _, client := range []string{"stalled", "stalled", "stalled", "healthy"} {
		fmt.Println(client, outbox.TrySubmit(client, send) == nil)
	}
	close(reading)
	fmt.Println(outbox.Wait(context.Background()))
	// Output:
	// stalled true
	// stalled true
	// stalled false
	// healthy true
	// <nil>
}
