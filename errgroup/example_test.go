//go:build !explore

package errgroup_test

import (
	"context"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/errgroup"
)

// Each task writes its own element, and Wait makes the writes visible.
func ExampleGroup() {
	fields := []string{"3", "14", "15"}
	numbers := make([]int, len(fields))

	var g errgroup.Group
	for i, field := range fields {
		g.Go(func() (err error) {
			numbers[i], err = strconv.Atoi(field)
			return err
		})
	}
	err := g.Wait()
	fmt.Println(numbers, err)
	// Output: [3 14 15] <nil>
}

// The first error stops the tasks that watch the context.
func ExampleWithContext() {
	g, ctx := errgroup.WithContext(context.Background())
	g.Go(func() error {
		<-ctx.Done()
		fmt.Println("upload stopped:", context.Cause(ctx))
		return ctx.Err()
	})
	g.Go(func() error { return fmt.Errorf("disk %d is full", 2) })
	fmt.Println("result:", g.Wait())
	// Output:
	// upload stopped: disk 2 is full
	// result: disk 2 is full
}

// A caller whose request has ended does not wait for a slot.
func ExampleGroup_GoContext() {
	var g errgroup.Group
	g.SetLimit(1)
	jam := make(chan struct{})
	g.Go(func() error { <-jam; return nil })

	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	fmt.Println("GoContext:", g.GoContext(ctx, func() error { return nil }))
	close(jam)
	fmt.Println("Wait:", g.Wait())
	// Output:
	// GoContext: context deadline exceeded
	// Wait: context deadline exceeded
}

// A limit of one runs tasks in order, each after the last has returned.
func ExampleGroup_SetLimit() {
	var g errgroup.Group
	g.SetLimit(1)
	for _, step := range []string{"fetch", "build", "ship"} {
		g.Go(func() error {
			_, err := fmt.Println(step)
			return err
		})
	}
	fmt.Println(g.Wait())
	// Output:
	// fetch
	// build
	// ship
	// <nil>
}

// A refresh is dropped while another is in progress.
func ExampleGroup_TryGo() {
	var g errgroup.Group
	g.SetLimit(1)
	finish := make(chan struct{})
	refresh := func() error { <-finish; return nil }

	fmt.Println(g.TryGo(refresh), g.TryGo(refresh))
	close(finish)
	fmt.Println(g.Wait())
	// Output:
	// true false
	// <nil>
}

// Every request has its own group, and all share the server's 64 slots.
func ExampleGroup_SetPool() {
	pool, err := forage.NewPool(64)
	if err != nil {
		log.Fatal(err)
	}
	handle := func(fields ...string) error {
		var g errgroup.Group
		g.SetPool(pool)
		g.SetLimit(8) // no request takes more than its share
		for _, field := range fields {
			g.Go(func() error {
				_, err := strconv.Atoi(field)
				return err
			})
		}
		return g.Wait()
	}

	fmt.Println(handle("1", "2"))
	fmt.Println(handle("1", "two"))
	pool.Release()
	fmt.Println(handle("1") == forage.ErrPoolClosed)
	// Output:
	// <nil>
	// strconv.Atoi: parsing "two": invalid syntax
	// true
}
