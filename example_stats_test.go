package forage_test

import (
	"context"
	"fmt"
	"path"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/forage/forage"
)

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
	// Output: forage_test.ExamplePool_Longest.func1 in example_stats_test.go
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
