package forage_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"sync/atomic"
	"time"

	"github.com/forage/forage"
)

func Example() {
	pool, err := forage.NewPool(8) // at most 8 tasks at once
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()

	var sum atomic.Int64
	for i := range int64(1000) {
		// Submit blocks while the pool is full.
		if err := pool.Submit(func() { sum.Add(i) }); err != nil {
			log.Fatal(err)
		}
	}
	if err := pool.Wait(context.Background()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(sum.Load())
	// Output: 499500
}

// The package-level functions use a default pool, which is made on first use.
func ExampleSubmit() {
	greeting := make(chan string)
	if err := forage.Submit(func() { greeting <- "hello" }); err != nil {
		log.Fatal(err)
	}
	fmt.Println(<-greeting)
	// Output: hello
}

func ExampleNewPoolWithFunc() {
	shouts := make(chan string)
	pool, err := forage.NewPoolWithFunc(4, func(arg any) { shouts <- strings.ToUpper(arg.(string)) })
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()

	if err := pool.Invoke("hello"); err != nil {
		log.Fatal(err)
	}
	fmt.Println(<-shouts)
	// Output: HELLO
}

// A generic pool queues the argument itself, so there is no closure to allocate.
func ExampleNewPoolWithFuncGeneric() {
	type line struct{ quantity, cents int64 }
	var total atomic.Int64
	pool, err := forage.NewPoolWithFuncGeneric(4, func(l line) { total.Add(l.quantity * l.cents) })
	if err != nil {
		log.Fatal(err)
	}

	for _, l := range []line{{2, 150}, {1, 999}, {10, 5}} {
		if err := pool.Invoke(l); err != nil {
			log.Fatal(err)
		}
	}
	if err := pool.ReleaseTimeout(time.Minute); err != nil {
		log.Fatal(err)
	}
	fmt.Println(total.Load())
	// Output: 1349
}

func ExampleNewMultiPool() {
	pools, err := forage.NewMultiPool(3, 10, forage.RoundRobin)
	if err != nil {
		log.Fatal(err)
	}

	finish := make(chan struct{})
	for range 7 {
		if err := pools.Submit(func() { <-finish }); err != nil {
			log.Fatal(err)
		}
	}
	for i := range 3 {
		running, _ := pools.RunningByIndex(i)
		fmt.Printf("member %d runs %d\n", i, running)
	}
	close(finish)
	fmt.Println(pools.ReleaseTimeout(time.Minute))
	// Output:
	// member 0 runs 3
	// member 1 runs 2
	// member 2 runs 2
	// <nil>
}

func ExampleNewMultiPoolWithFunc() {
	var letters atomic.Int64
	count := func(word any) { letters.Add(int64(len(word.(string)))) }
	pools, err := forage.NewMultiPoolWithFunc(2, 4, count, forage.RoundRobin)
	if err != nil {
		log.Fatal(err)
	}

	for word := range strings.FieldsSeq("go to the ant") {
		if err := pools.Invoke(word); err != nil {
			log.Fatal(err)
		}
	}
	if err := pools.ReleaseTimeout(time.Minute); err != nil {
		log.Fatal(err)
	}
	fmt.Println(letters.Load())
	// Output: 10
}

func ExampleNewMultiPoolWithFuncGeneric() {
	squares := make([]int, 6)
	pools, err := forage.NewMultiPoolWithFuncGeneric(2, 4, func(i int) { squares[i] = i * i }, forage.LeastTasks)
	if err != nil {
		log.Fatal(err)
	}

	for i := range squares {
		if err := pools.Invoke(i); err != nil {
			log.Fatal(err)
		}
	}
	if err := pools.ReleaseTimeout(time.Minute); err != nil {
		log.Fatal(err)
	}
	fmt.Println(squares)
	// Output: [0 1 4 9 16 25]
}

func ExamplePool_Tune() {
	pool, _ := forage.NewPool(1)
	defer pool.Release()
	finish := make(chan struct{})
	defer close(finish)
	task := func() { <-finish }

	fmt.Println(pool.TrySubmit(task) == nil, pool.TrySubmit(task) == nil)
	pool.Tune(2)
	fmt.Println(pool.TrySubmit(task) == nil)
	fmt.Println("cap", pool.Cap(), "running", pool.Running(), "free", pool.Free())
	// Output:
	// true false
	// true
	// cap 2 running 2 free 0
}

// A graceful shutdown: refuse new tasks, and wait for the accepted ones.
func ExamplePool_ReleaseTimeout() {
	pool, _ := forage.NewPool(4)
	_ = pool.Submit(func() { fmt.Println("last task") })

	fmt.Println(pool.ReleaseTimeout(time.Minute))
	fmt.Println(pool.Submit(func() {}))
	// Output:
	// last task
	// <nil>
	// this pool has been closed
}

func ExamplePool_ReleaseContext() {
	pool, _ := forage.NewPool(4)
	stuck := make(chan struct{})
	defer close(stuck)
	_ = pool.Submit(func() { <-stuck })

	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	fmt.Println(pool.ReleaseContext(ctx))
	// Output: context deadline exceeded
}

func ExamplePool_Reboot() {
	pool, _ := forage.NewPool(4)
	defer pool.Release()

	pool.Release()
	fmt.Println("closed:", pool.IsClosed())
	pool.Reboot()
	fmt.Println("closed:", pool.IsClosed())
	// Output:
	// closed: true
	// closed: false
}

func ExampleFastPath() {
	switch path := forage.FastPath(); path {
	case "amd64", "arm64-lse", "arm64-llsc":
		fmt.Println("deques in assembly:", path)
	default:
		fmt.Println("deques in portable Go")
	}
}
