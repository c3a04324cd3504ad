package forage_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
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

// A request waits for room only as long as its deadline allows.
func ExamplePool_SubmitContext() {
	pool, _ := forage.NewPool(1)
	defer pool.Release()
	finish := make(chan struct{})
	defer close(finish)
	_ = pool.Submit(func() { <-finish })

	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	fmt.Println(pool.SubmitContext(ctx, func() { fmt.Println("never runs") }))
	// Output: context deadline exceeded
}

// When the pool is full, the caller does the work itself.
func ExamplePool_TrySubmit() {
	pool, _ := forage.NewPool(1)
	defer pool.Release()
	finish := make(chan struct{})
	defer close(finish)
	_ = pool.Submit(func() { <-finish })

	task := func() { fmt.Println("done") }
	if pool.TrySubmit(task) == forage.ErrPoolOverload {
		fmt.Println("the pool is full")
		task()
	}
	// Output:
	// the pool is full
	// done
}

// A batch may be larger than the pool. After an error, tasks[accepted:] are
// the ones that will not run.
func ExamplePool_SubmitBatch() {
	pool, _ := forage.NewPool(4)
	defer pool.Release()

	cubes := make([]int, 10)
	tasks := make([]func(), len(cubes))
	for i := range tasks {
		tasks[i] = func() { cubes[i] = i * i * i }
	}
	accepted, err := pool.SubmitBatch(context.Background(), tasks)
	fmt.Println(accepted, err)
	_ = pool.Wait(context.Background())
	fmt.Println(cubes)
	// Output:
	// 10 <nil>
	// [0 1 8 27 64 125 216 343 512 729]
}

// Wait covers the tasks that tasks submit, and leaves the pool open.
func ExamplePool_Wait() {
	pool, _ := forage.NewPool(0) // unlimited
	defer pool.Release()

	var nodes atomic.Int64
	var visit func(depth int)
	visit = func(depth int) {
		nodes.Add(1)
		for i := 0; i < 2 && depth > 0; i++ {
			_ = pool.Submit(func() { visit(depth - 1) })
		}
	}
	for range 2 {
		visit(9)
		_ = pool.Wait(context.Background())
		fmt.Println(nodes.Load())
	}
	// Output:
	// 1023
	// 2046
}

func ExamplePoolWithFuncGeneric_InvokeBatch() {
	var sum atomic.Int64
	pool, _ := forage.NewPoolWithFuncGeneric(2, func(n int64) { sum.Add(n) })
	defer pool.Release()

	fmt.Println(pool.InvokeBatch(context.Background(), []int64{1, 2, 3, 4, 5}))
	_ = pool.Wait(context.Background())
	fmt.Println(sum.Load())
	// Output:
	// 5 <nil>
	// 15
}

func ExamplePoolWithFuncGeneric_InvokeContext() {
	outbox := make(chan string)
	pool, _ := forage.NewPoolWithFuncGeneric(1, func(mail string) { outbox <- mail })
	defer pool.Release()
	_ = pool.Invoke("first")

	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	fmt.Println(pool.InvokeContext(ctx, "second"))
	fmt.Println(<-outbox)
	// Output:
	// context deadline exceeded
	// first
}

func ExamplePoolWithFuncGeneric_TryInvoke() {
	outbox := make(chan string)
	pool, _ := forage.NewPoolWithFuncGeneric(1, func(mail string) { outbox <- mail })
	defer pool.Release()

	for _, mail := range []string{"first", "second"} {
		if pool.TryInvoke(mail) == forage.ErrPoolOverload {
			fmt.Println("dropped", mail)
		}
	}
	fmt.Println("sent", <-outbox)
	// Output:
	// dropped second
	// sent first
}

func ExampleAsync() {
	pool, _ := forage.NewPool(4)
	defer pool.Release()
	ctx := context.Background()

	var futures []*forage.Future[int]
	for _, s := range []string{"12", "twelve"} {
		futures = append(futures, forage.Async(ctx, pool, func(context.Context) (int, error) {
			return strconv.Atoi(s)
		}))
	}
	for _, f := range futures {
		fmt.Println(f.Wait(ctx))
	}
	// Output:
	// 12 <nil>
	// 0 strconv.Atoi: parsing "twelve": invalid syntax
}

// Ask two replicas, and take the first answer.
func ExampleFuture_Done() {
	pool, _ := forage.NewPool(4)
	defer pool.Release()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	far := forage.Async(ctx, pool, func(ctx context.Context) (string, error) { <-ctx.Done(); return "", ctx.Err() })
	near := forage.Async(ctx, pool, func(context.Context) (string, error) { return "near", nil })
	select {
	case <-far.Done():
		fmt.Println(far.Wait(ctx))
	case <-near.Done():
		fmt.Println(near.Wait(ctx))
	}
	// Output: near <nil>
}

func ExamplePanicError() {
	pool, _ := forage.NewPool(4)
	defer pool.Release()
	ctx := context.Background()

	_, err := forage.Async(ctx, pool, func(context.Context) (int, error) { panic("out of cheese") }).Wait(ctx)
	var p *forage.PanicError
	if errors.As(err, &p) {
		fmt.Println("panicked with:", p.Value) // p.Stack shows where
	}
	// Output: panicked with: out of cheese
}

func ExampleFor() {
	pool, _ := forage.NewPool(4)
	defer pool.Release()

	var table [3][4]int
	forage.For(pool, len(table), func(row int) {
		forage.For(pool, len(table[row]), func(col int) { // nesting cannot deadlock
			table[row][col] = (row + 1) * (col + 1)
		})
	})
	fmt.Println(table)
	// Output: [[1 2 3 4] [2 4 6 8] [3 6 9 12]]
}

// mergeSort sorts s, with scratch space of the same length.
func mergeSort(pool *forage.Pool, s, scratch []int) {
	if len(s) <= 1024 { // too little work to share
		slices.Sort(s)
		return
	}
	mid := len(s) / 2
	forage.Join(pool,
		func() { mergeSort(pool, s[:mid], scratch[:mid]) },
		func() { mergeSort(pool, s[mid:], scratch[mid:]) })

	copy(scratch, s)
	left, right := scratch[:mid], scratch[mid:]
	for i := range s {
		if len(right) == 0 || len(left) > 0 && left[0] <= right[0] {
			s[i], left = left[0], left[1:]
		} else {
			s[i], right = right[0], right[1:]
		}
	}
}

// A parallel merge sort. The recursion is deeper than the pool is wide, which
// would deadlock with Submit and a WaitGroup.
func ExampleJoin() {
	pool, _ := forage.NewPool(runtime.GOMAXPROCS(0))
	defer pool.Release()

	s := rand.Perm(100_000)
	mergeSort(pool, s, make([]int, len(s)))
	fmt.Println(slices.IsSorted(s), s[:3], s[len(s)-1])
	// Output: true [0 1 2] 99999
}
