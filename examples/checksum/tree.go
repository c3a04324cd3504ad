package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"iter"
	"os"
	"syscall"
)

// An entry is a file and its sum, or a file or directory that could not be read.
type entry struct {
	path    string
	skipped bool // neither a regular file nor a directory
	sum     []byte
	size    int64
	err     error
}

// walk returns what lies below dir, by name. It fails only if dir itself cannot be
// read; other errors are in the entries.
func walk(dir string) (iter.Seq[entry], error) {
	children, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	// filepath.Join would turn link/.. into another directory.
	if !os.IsPathSeparator(dir[len(dir)-1]) {
		dir += string(os.PathSeparator)
	}
	return func(yield func(entry) bool) {
		for _, child := range children {
			path := dir + child.Name()
			if !child.IsDir() {
				if !yield(entry{path: path, skipped: !child.Type().IsRegular()}) {
					return
				}
			} else if below, err := walk(path); err == nil {
				for e := range below {
					if !yield(e) {
						return
					}
				}
			} else if !yield(entry{path: path, err: err}) {
				return
			}
		}
	}, nil
}

// hash fills in a file's entry. It returns no error, for that would end the stream.
func hash(_ context.Context, e entry) (entry, error) {
	if !e.skipped && e.err == nil {
		e.sum, e.size, e.err = hashFile(e.path)
	}
	return e, nil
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
