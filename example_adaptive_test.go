package forage_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/forage/forage"
)

// The pool is told only that the limit lies between 2 and 500. When the backend stops
// answering in time, the pool sends it less.
func ExampleWithAdaptiveLimit() {
	queries, _ := forage.NewPool(500, forage.WithAdaptiveLimit(2), forage.WithShedding(0, 0))
	defer queries.Release()
	query := func(takes time.Duration) {
		ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
		defer cancel()
		_ = queries.Do(ctx, func() {
			select {
			case <-time.After(takes):
			case <-ctx.Done():
			}
		})
	}

	query(0)
	fmt.Println("ceiling", queries.Cap(), "limit", queries.Stats().Limit)
	for queries.Stats().Limit > 2 {
		query(time.Hour) // The backend has stalled.
	}
	fmt.Println("ceiling", queries.Cap(), "limit", queries.Stats().Limit)
	// Output:
	// ceiling 500 limit 500
	// ceiling 500 limit 2
}

// The function says that its backend is too busy by wrapping ErrPoolOverload. The adaptive
// limit learns from that, and the caller handles it as it does the pool's own refusals.
func ExamplePool_Call() {
	upstream, _ := forage.NewPool(100, forage.WithAdaptiveLimit(1), forage.WithShedding(0, 0))
	defer upstream.Release()

	for _, status := range []int{http.StatusOK, http.StatusNotFound, http.StatusTooManyRequests} {
		err := upstream.Call(context.Background(), func(context.Context) error {
			switch status {
			case http.StatusOK:
				return nil
			case http.StatusTooManyRequests:
				return fmt.Errorf("status %d: %w", status, forage.ErrPoolOverload)
			}
			return fmt.Errorf("status %d", status)
		})
		switch {
		case err == nil:
			fmt.Println("done")
		case errors.Is(err, forage.ErrPoolOverload):
			fmt.Println("try again later")
		default:
			fmt.Println("failed with", err)
		}
	}
	// Output:
	// done
	// failed with status 404
	// try again later
}
