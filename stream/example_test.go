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
