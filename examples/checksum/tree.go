package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/forage/forage"
)

// An entry is a file and its sum, or a file or directory that could not be read.
// Once it is handed to the pool, only its own task writes to it.
type entry struct {
	path string
	sum  []byte
	size int64
	err  error
}

// A tree is what a walk found. Only the walking goroutine writes to it.
type tree struct {
	entries []*entry
	skipped int // neither regular files nor directories
}

// hashTree hashes the files below dir, up to workers of them at once, and calls
// step before each.
// It fails only if dir itself cannot be read; other errors are in the entries.
func hashTree(dir string, workers int, step func()) (*tree, error) {
	pool, err := forage.NewPoolWithFuncGeneric(workers, func(e *entry) {
		e.sum, e.size, e.err = hashFile(e.path)
	})
	if err != nil {
		return nil, err
	}
	defer pool.Release()

	// Invoke blocks while the pool is full, so the walk keeps pace with the hashing.
	t := new(tree)
	hash := func(e *entry) error {
		step()
		return pool.Invoke(e)
	}
	if err := t.walk(dir, hash); err != nil {
		return nil, err
	}
	return t, pool.Wait(context.Background())
}

// walk records what lies below dir, by name, and passes each regular file to hash.
// It joins paths by hand: filepath.Join would turn link/.. into another directory.
func (t *tree) walk(dir string, hash func(*entry) error) error {
	children, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if !os.IsPathSeparator(dir[len(dir)-1]) {
		dir += string(os.PathSeparator)
	}
	for _, child := range children {
		e := &entry{path: dir + child.Name()}
		switch {
		case child.IsDir():
			if e.err = t.walk(e.path, hash); e.err != nil {
				t.entries = append(t.entries, e)
			}
		case child.Type().IsRegular():
			t.entries = append(t.entries, e)
			if err := hash(e); err != nil {
				e.err = err // refused, so its task will never run
			}
		default:
			t.skipped++
		}
	}
	return nil
}

var errNotRegular = errors.New("no longer a regular file")

// hashFile returns the SHA-256 and the size of a regular file.
func hashFile(path string) (sum []byte, size int64, err error) {
	// The file may have become a pipe since it was listed, and a plain open of a
	// pipe waits for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, errNotRegular
	}
	h := sha256.New()
	size, err = io.Copy(h, f)
	return h.Sum(nil), size, err
}
