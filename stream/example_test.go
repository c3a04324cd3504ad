package stream_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"path"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing/fstest"

	"github.com/forage/forage"
	"github.com/forage/forage/stream"
)

func ExampleMap() {
	pool, err := forage.NewPool(4)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()

	lines := slices.Values([]string{"1", "22", "three", "4444"})
	parse := func(_ context.Context, line string) (int, error) { return strconv.Atoi(line) }
	for n, err := range stream.Map(context.Background(), pool, lines, parse) {
		if err != nil {
			fmt.Println(err)
			break
		}
		fmt.Println(n)
	}
	// Output:
	// 1
	// 22
	// strconv.Atoi: parsing "three": invalid syntax
}

// To go on past failures and keep them in order, make each a part of its result.
func ExampleMap_everyError() {
	pool, err := forage.NewPool(4)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()

	type parsed struct {
		n   int
		err error
	}
	lines := slices.Values([]string{"one", "22", "three"})
	for r, err := range stream.Map(context.Background(), pool, lines, func(_ context.Context, line string) (parsed, error) {
		n, err := strconv.Atoi(line)
		return parsed{n, err}, nil
	}) {
		if err != nil { // from the context or the pool
			log.Fatal(err)
		}
		fmt.Println(r.n, r.err)
	}
	// Output:
	// 0 strconv.Atoi: parsing "one": invalid syntax
	// 22 <nil>
	// 0 strconv.Atoi: parsing "three": invalid syntax
}

// To bound the memory that results take, acquire it in the source, which goes in order. In f,
// later items could take it all, and wait for an earlier one that can then never start.
func ExampleMap_memoryBudget() {
	pool, err := forage.NewPool(4)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()
	budget, err := forage.NewPool(10) // a slot for each KiB; an early end leaves some held, so it serves one stream
	if err != nil {
		log.Fatal(err)
	}
	defer budget.Release()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	type file struct {
		kib     int
		data    []byte
		release func()
		err     error
	}
	files := func(yield func(file) bool) {
		for _, kib := range []int{8, 3, 6, 10, 1} {
			release, err := budget.Acquire(ctx, kib)
			if !yield(file{kib: kib, release: release, err: err}) || err != nil {
				return
			}
		}
	}
	load := func(_ context.Context, f file) (file, error) {
		if f.err == nil {
			f.data = make([]byte, f.kib<<10)
		}
		return f, f.err
	}
	for f, err := range stream.Map(ctx, pool, files, load) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(len(f.data))
		f.release()
	}
	// Output:
	// 8192
	// 3072
	// 6144
	// 10240
	// 1024
}

func ExampleForEach() {
	pool, err := forage.NewPool(4)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()

	var sum atomic.Int64
	lines := slices.Values([]string{"1", "22", "333"})
	err = stream.ForEach(context.Background(), pool, lines, func(_ context.Context, line string) error {
		n, err := strconv.ParseInt(line, 10, 64)
		sum.Add(n)
		return err
	})
	fmt.Println(sum.Load(), err)
	// Output: 356 <nil>
}

// To collect every error, keep them and return nil.
func ExampleForEach_everyError() {
	pool, err := forage.NewPool(4)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()

	var mu sync.Mutex
	var errs []error
	lines := slices.Values([]string{"one", "22", "three"})
	err = stream.ForEach(context.Background(), pool, lines, func(_ context.Context, line string) error {
		if _, err := strconv.Atoi(line); err != nil {
			mu.Lock()
			defer mu.Unlock()
			errs = append(errs, err)
		}
		return nil
	})
	fmt.Println(errors.Join(append(errs, err)...))
	// Unordered output:
	// strconv.Atoi: parsing "one": invalid syntax
	// strconv.Atoi: parsing "three": invalid syntax
}

// A walk may recurse deeper than the pool is large.
func ExampleForEach_recursive() {
	pool, err := forage.NewPool(2)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()

	files := fstest.MapFS{"a/b/c/deep.txt": {}, "a/near.txt": {}, "top.txt": {}}
	var walk func(ctx context.Context, dir string) error
	walk = func(ctx context.Context, dir string) error {
		entries, err := fs.ReadDir(files, dir)
		if err != nil {
			return err
		}
		return stream.ForEach(ctx, pool, slices.Values(entries), func(ctx context.Context, e fs.DirEntry) error {
			name := path.Join(dir, e.Name())
			if e.IsDir() {
				return walk(ctx, name)
			}
			fmt.Println(name)
			return nil
		})
	}
	if err := walk(context.Background(), "."); err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// a/b/c/deep.txt
	// a/near.txt
	// top.txt
}
