package forage_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/forage/forage"
)

// Do makes a pool a limiter: the function runs on the caller's goroutine, so its
// results are there when Do returns.
func ExamplePool_Do() {
	queries, _ := forage.NewPool(8)
	defer queries.Release()
	ctx, cancel := context.WithCancel(context.Background())

	var rows int
	err := queries.Do(ctx, func() { rows = 3 })
	fmt.Println(rows, err)

	cancel() // The client has gone.
	fmt.Println(queries.Do(ctx, func() { fmt.Println("not reached") }))
	// Output:
	// 3 <nil>
	// context canceled
}

// A caller behind a jam is refused, and need not wait for the jam to end.
func ExampleWithShedding() {
	pool, _ := forage.NewPool(1, forage.WithShedding(time.Millisecond, 10*time.Millisecond))
	defer pool.Release()
	jam := make(chan struct{})
	defer close(jam)
	_ = pool.Submit(func() { <-jam })

	if pool.Do(context.Background(), func() {}) == forage.ErrPoolOverload {
		fmt.Println("try again later")
	}
	fmt.Println("shed:", pool.Stats().RejectedShed)
	// Output:
	// try again later
	// shed: 1
}

// A tenant that has used up its own limit leaves room for the others.
func ExamplePool_Sub() {
	pool, _ := forage.NewPool(3)
	defer pool.Release() // closes the subs too
	loud, _ := pool.Sub(2)
	quiet, _ := pool.Sub(2)
	finish := make(chan struct{})
	defer close(finish)

	for loud.TrySubmit(func() { <-finish }) == nil {
	}
	fmt.Println("loud runs", loud.Running())
	_ = quiet.Do(context.Background(), func() { fmt.Println("quiet is served") })
	// Output:
	// loud runs 2
	// quiet is served
}

// A freed slot goes to the higher priority, whoever came first.
func ExampleWithPriority() {
	pool, _ := forage.NewPool(1)
	defer pool.Release()
	reports, _ := pool.Sub(0)
	checkout, _ := pool.Sub(0, forage.WithPriority(1))

	ctx := context.Background()
	var wg sync.WaitGroup
	_ = pool.Do(ctx, func() { // Fill the pool until both are waiting.
		wg.Go(func() { _ = reports.Do(ctx, func() { fmt.Println("report") }) })
		wg.Go(func() { _ = checkout.Do(ctx, func() { fmt.Println("checkout") }) })
		for pool.Waiting() < 2 {
			runtime.Gosched()
		}
	})
	wg.Wait()
	// Output:
	// checkout
	// report
}
