//go:build !explore

package errgroup_test

import (
	"fmt"
	"io/fs"
	"log"
	"path"
	"sync/atomic"
	"testing/fstest"

	"github.com/forage/forage"
	"github.com/forage/forage/errgroup"
)

// A task that calls Go on a full pool waits while it holds a slot, and a walk in
// which all tasks do so is deadlocked. So tasks never wait: each offers a
// subdirectory with TryGo, and walks it itself if that is declined. Only the
// caller, which holds no slot, uses Go and Wait.
func ExampleGroup_SetPool_recursiveWalk() {
	tree := fstest.MapFS{
		"go.mod":                {},
		"cmd/serve/main.go":     {},
		"cmd/migrate/main.go":   {},
		"store/sql/schema/1.up": {},
		"store/sql/schema/2.up": {},
	}
	countFiles := func(pool *forage.Pool, root string) (int64, error) {
		var (
			g     errgroup.Group
			files atomic.Int64
			walk  func(dir string) error
		)
		g.SetPool(pool)
		walk = func(dir string) error {
			entries, err := fs.ReadDir(tree, dir)
			if err != nil {
				return err
			}
			for _, entry := range entries {
				if !entry.IsDir() {
					files.Add(1)
					continue
				}
				descend := func() error { return walk(path.Join(dir, entry.Name())) }
				if g.TryGo(descend) {
					continue
				}
				if err := descend(); err != nil {
					return err
				}
			}
			return nil
		}
		g.Go(func() error { return walk(root) })
		err := g.Wait()
		return files.Load(), err
	}

	for _, size := range []int{1, 8} {
		pool, err := forage.NewPool(size)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(countFiles(pool, "."))
		pool.Release()
	}
	// Output:
	// 5 <nil>
	// 5 <nil>
}
