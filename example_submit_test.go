package forage_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/forage/forage"
)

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
