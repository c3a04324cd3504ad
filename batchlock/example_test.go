//go:build !explore

package batchlock_test

import (
	"fmt"
	"sync"

	"github.com/forage/forage/batchlock"
)

func ExampleLock_Do() {
	var (
		lock batchlock.Lock
		hits int
		wg   sync.WaitGroup
	)
	hit := func() { hits++ } // Made once, so Do allocates nothing.
	for range 100 {
		wg.Go(func() { lock.Do(hit) })
	}
	wg.Wait()
	fmt.Println(hits)
	// Output: 100
}

func ExampleLock_Go() {
	var (
		lock    batchlock.Lock
		journal []string
	)
	for _, event := range []string{"open", "write", "close"} {
		lock.Go(func() { journal = append(journal, event) })
	}
	// Sections run in arrival order, so this one sees all three.
	lock.Do(func() { fmt.Println(journal) })
	// Output: [open write close]
}

// A panic reaches the caller of Do, whichever goroutine ran the section.
func ExampleLock_Do_panic() {
	var lock batchlock.Lock
	func() {
		defer func() { fmt.Println("recovered:", recover()) }()
		lock.Do(func() { panic("out of stock") })
	}()
	lock.Do(func() { fmt.Println("still usable") })
	// Output:
	// recovered: out of stock
	// still usable
}
