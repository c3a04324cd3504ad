package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// build compiles the main package in dir, with any further flags of go build,
// to a program in the directory scratch.
func build(dir, scratch string, flags ...string) (program, error) {
	path := filepath.Join(scratch, "bench.exe") // Windows needs the suffix, and the others do not mind it
	_, err := output(dir, "go", slices.Concat([]string{"build", "-ldflags=-w", "-o", path}, flags, []string{"."})...)
	return program(path), err
}

// buildAt builds this program as it is now, on the library as it was at a revision of
// the repository around the working directory. It writes only under scratch.
func buildAt(revision, scratch string) (program, error) {
	root, err := output(".", "git", "rev-parse", "--show-toplevel")
	if err != nil {
		return "", err
	}
	zipped, err := output(strings.TrimSpace(string(root)), "git", "archive", "--format=zip", "--end-of-options", revision)
	if err != nil {
		return "", err
	}
	files, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	if err != nil {
		return "", err
	}
	source := filepath.Join(scratch, "source")
	if err := os.CopyFS(source, files); err != nil {
		return "", err
	}
	dir := filepath.Join(source, "bench")
	if err := errors.Join(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS("."))); err != nil {
		return "", err
	}
	return build(dir, scratch)
}

// output runs a command in dir. An error includes what the command complained of.
func output(dir, name string, args ...string) ([]byte, error) {
	var complaint strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stderr = dir, &complaint
	printed, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w: %s", name, args[0], err, strings.TrimSpace(complaint.String()))
	}
	return printed, nil
}
