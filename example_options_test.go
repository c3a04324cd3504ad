package forage_test

import (
	"context"
	"encoding/json"
	"expvar"
	"fmt"
	"log"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/forage/forage"
)

// A non-blocking pool of one is a try-lock: a refresh is skipped while another runs.
func ExampleWithNonblocking() {
	pool, _ := forage.NewPool(1, forage.WithNonblocking(true))
	defer pool.Release()
	finish := make(chan struct{})
	defer close(finish)

	for range 2 {
		switch err := pool.Submit(func() { <-finish }); err {
		case nil:
			fmt.Println("refreshing")
		case forage.ErrPoolOverload:
			fmt.Println("already refreshing")
		}
	}
	// Output:
	// refreshing
	// already refreshing
}

// Of two callers that find the pool full, one may wait and the other is refused.
func ExampleWithMaxBlockingTasks() {
	pool, _ := forage.NewPool(1, forage.WithMaxBlockingTasks(1))
	defer pool.Release()
	finish := make(chan struct{})
	_ = pool.Submit(func() { <-finish })

	results := make(chan error)
	for range 2 {
		go func() { results <- pool.Submit(func() {}) }()
	}
	fmt.Println("refused:", <-results == forage.ErrPoolOverload)
	fmt.Println("waiting:", pool.Waiting())
	close(finish)
	fmt.Println(<-results)
	// Output:
	// refused: true
	// waiting: 1
	// <nil>
}

// A pool of one with a backlog is a bounded queue that keeps its order.
func ExampleWithBacklog() {
	pool, _ := forage.NewPool(1, forage.WithBacklog(2))
	start := make(chan struct{})

	for i := 1; i <= 4; i++ {
		if pool.TrySubmit(func() { <-start; fmt.Println("ran", i) }) != nil {
			fmt.Println("no room for", i)
		}
	}
	close(start)
	_ = pool.ReleaseTimeout(time.Minute) // queued tasks still run
	// Output:
	// no room for 4
	// ran 1
	// ran 2
	// ran 3
}

// Idle workers end after the expiry, and new ones start on demand.
func ExampleWithExpiryDuration() {
	pool, _ := forage.NewPool(100, forage.WithExpiryDuration(time.Millisecond))
	defer pool.Release()

	_ = pool.Submit(func() { fmt.Println("working") })
	for pool.Running() > 0 {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("no worker is left")
	// Output:
	// working
	// no worker is left
}

func ExampleWithDisablePurge() {
	pool, _ := forage.NewPool(1, forage.WithDisablePurge(true))
	_ = pool.Submit(func() {})
	_ = pool.Wait(context.Background())
	fmt.Println("workers while idle:", pool.Running())

	_ = pool.ReleaseTimeout(time.Minute)
	fmt.Println("workers after release:", pool.Running())
	// Output:
	// workers while idle: 1
	// workers after release: 0
}

// PreAlloc fixes the size.
func ExampleWithPreAlloc() {
	pool, _ := forage.NewPool(10, forage.WithPreAlloc(true))
	defer pool.Release()
	pool.Tune(20)
	fmt.Println(pool.Cap())
	// Output: 10
}

func ExampleWithOptions() {
	_, err := forage.NewPool(10, forage.WithOptions(forage.Options{
		Nonblocking:    true,
		ExpiryDuration: -time.Second,
	}))
	fmt.Println(err)
	// Output: invalid expiry for pool
}

func ExampleWithPanicHandler() {
	pool, _ := forage.NewPool(4, forage.WithPanicHandler(func(v any) {
		fmt.Println("recovered:", v) // debug.Stack() here shows where the task panicked
	}))
	_ = pool.Submit(func() { panic("out of cheese") })
	_ = pool.ReleaseTimeout(time.Minute)
	// Output: recovered: out of cheese
}

// slog.NewLogLogger makes a Logger of any slog.Handler. A pool without a panic
// handler logs the value and the stack of each panic there.
func ExampleWithLogger_slog() {
	handler := slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{
		// Leave out what differs from run to run: the time and the stack.
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			switch a.Key {
			case slog.TimeKey:
				return slog.Attr{}
			case slog.MessageKey:
				firstLine, _, _ := strings.Cut(a.Value.String(), "\n")
				return slog.String(a.Key, firstLine)
			}
			return a
		},
	})
	pool, _ := forage.NewPool(4, forage.WithLogger(slog.NewLogLogger(handler, slog.LevelError)))
	_ = pool.Submit(func() { panic("out of cheese") })
	_ = pool.ReleaseTimeout(time.Minute)
	// Output: level=ERROR msg="worker exits from panic: out of cheese"
}

func ExamplePool_Stats() {
	pool, _ := forage.NewPool(1, forage.WithBacklog(2))
	defer pool.Release()
	started, finish := make(chan struct{}), make(chan struct{})
	defer close(finish)

	_ = pool.Submit(func() { close(started); <-finish })
	<-started
	for range 3 {
		_ = pool.TrySubmit(func() {})
	}
	s := pool.Stats()
	fmt.Println("busy", s.Busy, "queued", s.Queued, "submitted", s.Submitted, "rejected", s.Rejected)
	// Output: busy 1 queued 2 submitted 3 rejected 1
}

// Stats marshals to JSON, so expvar can serve it at /debug/vars.
func ExamplePool_Stats_expvar() {
	pool, _ := forage.NewPool(4)
	defer pool.Release()
	pools, ok := expvar.Get("pools").(*expvar.Map)
	if !ok { // a name may be published only once
		pools = expvar.NewMap("pools")
	}
	pools.Set("thumbnails", expvar.Func(func() any { return pool.Stats() }))

	for range 10 {
		_ = pool.Submit(func() {})
	}
	_ = pool.Wait(context.Background())

	// What a monitor would read.
	var vars map[string]forage.Stats
	if err := json.Unmarshal([]byte(pools.String()), &vars); err != nil {
		log.Fatal(err)
	}
	fmt.Println(vars["thumbnails"].Completed)
	// Output: 10
}
