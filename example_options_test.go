package forage_test

import (
	"context"
	"encoding/json"
	"errors"
	"expvar"
	"fmt"
	"log"
	"log/slog"
	"math"
	"net/http"
	"os"
	"path"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/stream"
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

func ExampleWithTimings() {
	pool, _ := forage.NewPool(2, forage.WithTimings(true))
	defer pool.Release()

	for range 10 {
		_ = pool.Submit(func() { time.Sleep(2 * time.Millisecond) })
	}
	_ = pool.Wait(context.Background())

	s := pool.Stats()
	fmt.Println(s.WaitTime.Count, "started and", s.RunTime.Count, "ended")
	fmt.Println("the median ran for over 1ms:", s.RunTime.Quantile(0.5) > time.Millisecond)
	// Output:
	// 10 started and 10 ended
	// the median ran for over 1ms: true
}

// Longest says what a stuck pool is stuck on.
func ExamplePool_Longest() {
	pool, _ := forage.NewPool(2, forage.WithTimings(true))
	defer pool.Release()

	started, reply := make(chan struct{}), make(chan struct{})
	defer close(reply)
	_ = pool.Submit(func() {
		close(started)
		<-reply
	})
	<-started

	for _, task := range pool.Longest(5) {
		fmt.Println(path.Base(task.Func), "in", path.Base(task.File)) // and task.Line, task.Age
	}
	// Output: forage_test.ExamplePool_Longest.func1 in example_options_test.go
}

// printLabels prints the labels in a goroutine profile that mention key.
func printLabels(key string) {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1)
	for line := range strings.Lines(profile.String()) {
		if strings.HasPrefix(line, "# labels:") && strings.Contains(line, key) {
			fmt.Print(line)
		}
	}
}

func ExampleWithName() {
	pool, _ := forage.NewPool(1, forage.WithName("thumbnails"))
	defer pool.ReleaseTimeout(time.Minute)

	_ = pool.Submit(func() { printLabels("thumbnails") })
	_ = pool.Wait(context.Background())
	fmt.Println(pool.Stats().Name)
	// Output:
	// # labels: {"forage.pool":"thumbnails"}
	// thumbnails
}

// A CPU profile then charges the task to route=/resize.
func ExampleWithCallerLabels() {
	pool, _ := forage.NewPool(4, forage.WithCallerLabels(true))
	defer pool.ReleaseTimeout(time.Minute)

	pprof.Do(context.Background(), pprof.Labels("route", "/resize"), func(ctx context.Context) {
		_ = pool.SubmitContext(ctx, func() { fmt.Println("resizing") })
	})
	// Output: resizing
}

// However many streams share a strict pool, its size caps the sum of their calls.
func ExampleWithStrictLimit() {
	db, err := forage.NewPool(1, forage.WithStrictLimit(true))
	if err != nil {
		log.Fatal(err)
	}
	defer db.Release()

	rows := 0 // Only one call runs at a time, so this needs no lock.
	insert := func(_ context.Context, n int) error { rows += n; return nil }
	var requests sync.WaitGroup
	for range 100 {
		requests.Go(func() {
			if err := stream.ForEach(context.Background(), db, slices.Values([]int{1, 2, 3}), insert); err != nil {
				log.Print(err)
			}
		})
	}
	requests.Wait()
	fmt.Println(rows)
	// Output: 600
}

// A task that submits to its own full sub would wait for itself. With an unbounded
// backlog Submit never blocks, and a sub of one runs its tasks in order.
func ExampleWithBacklog_sub() {
	pool, err := forage.NewPool(8)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()
	host, err := pool.Sub(1, forage.WithBacklog(math.MaxInt))
	if err != nil {
		log.Fatal(err)
	}

	links := map[string][]string{"/": {"/a", "/b"}, "/a": {"/a/1"}}
	var visit func(page string)
	visit = func(page string) {
		err := host.Submit(func() {
			fmt.Println(page)
			for _, link := range links[page] {
				visit(link)
			}
		})
		if err != nil {
			log.Print(err)
		}
	}
	visit("/")
	if err := pool.Wait(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// /
	// /a
	// /b
	// /a/1
}

// Here a slot stands for a megabyte of memory.
func ExamplePool_Acquire() {
	memory, err := forage.NewPool(100)
	if err != nil {
		log.Fatal(err)
	}
	defer memory.Release()

	ctx := context.Background()
	for _, megabytes := range []int{70, 20, 100, 250} {
		release, err := memory.Acquire(ctx, megabytes)
		if err != nil {
			fmt.Println(err)
			continue
		}
		go func() {
			defer release()
			// Decode an image of that size.
		}()
	}
	if err := memory.Wait(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(memory.Stats().Completed, "decoded")
	// Output:
	// forage: cannot acquire 250 slots; the size of the pool, or of one above it, is 100
	// 3 decoded
}

func ExamplePool_TryAcquire() {
	pool, err := forage.NewPool(10)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()

	release, err := pool.TryAcquire(8)
	if err != nil {
		log.Fatal(err)
	}
	defer release()

	_, err = pool.TryAcquire(3)
	fmt.Println(pool.Free(), "free; refused:", err == forage.ErrPoolOverload)
	// Output: 2 free; refused: true
}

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

// While both are waiting for the pool, paid gets three times the slot time of free.
// Either may use all of the pool when the other has no work.
func ExampleWithShare() {
	pool, err := forage.NewPool(8)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()
	paid, err := pool.Sub(0, forage.WithShare(3))
	if err != nil {
		log.Fatal(err)
	}
	free, err := pool.Sub(0)
	if err != nil {
		log.Fatal(err)
	}

	var wg sync.WaitGroup
	for range 100 {
		for _, tier := range []*forage.Pool{paid, free} {
			wg.Go(func() {
				if err := tier.Do(context.Background(), func() { /* serve a request */ }); err != nil {
					log.Print(err)
				}
			})
		}
	}
	wg.Wait()
	fmt.Println(paid.Stats().Completed, free.Stats().Completed)
	// Output: 100 100
}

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
