// Checksum hashes every file of a directory tree on a forage pool.
//
// Usage:
//
//	go run ./examples/checksum [-q] [-workers n] DIR
//
// It prints one line a file in the format of sha256sum, in the order of the
// walk, and then a summary on standard error. A name that cannot be printed as
// it is appears as a quoted Go string. Symbolic links below DIR, pipes, sockets
// and devices are skipped.
//
// On a terminal it shows its progress in place of the lines. To see them there,
// pipe it through cat.
//
// The exit status is 1 if anything could not be read, in which case the rest is
// still hashed, and 2 for a mistake on the command line.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/forage/forage"
	"github.com/forage/forage/stream"
)

// maxWorkers bounds -workers. Each worker holds one file open.
const maxWorkers = 1024

func main() {
	os.Exit(run(os.Args[1:], os.Stdout, os.Stderr))
}

// run is the whole command. It returns the exit status.
func run(args []string, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet("checksum", flag.ContinueOnError)
	flags.SetOutput(stderr)
	quiet := flags.Bool("q", false, "print only errors and the summary")
	workers := flags.Int("workers", min(4*runtime.GOMAXPROCS(0), maxWorkers), "how many files to read at once")
	flags.Usage = func() {
		fmt.Fprintln(stderr, "usage: checksum [-q] [-workers n] DIR")
		flags.PrintDefaults()
	}
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case flags.NArg() != 1:
		fmt.Fprintf(stderr, "checksum: want one directory, after any flags; got %d arguments\n", flags.NArg())
		flags.Usage()
		return 2
	case *workers < 1 || *workers > maxWorkers:
		fmt.Fprintf(stderr, "checksum: -workers is %d; want 1 to %d\n", *workers, maxWorkers)
		return 2
	}
	shown := progress{w: io.Discard}
	if !*quiet && isTerminal(stdout) && isTerminal(stderr) {
		shown.w = stderr
	}
	if *quiet || isTerminal(stdout) {
		stdout = io.Discard
	}

	return printSums(flags.Arg(0), *workers, &shown, stdout, stderr)
}

// printSums prints the sums of the files below dir as they come, then the failures
// and the summary. It returns the exit status.
func printSums(dir string, workers int, shown *progress, stdout, stderr io.Writer) int {
	start := time.Now()
	entries, err := walk(dir)
	if err != nil {
		complain(stderr, dir, err)
		return 1
	}
	pool, _ := forage.NewPool(workers) // only an option can be wrong
	defer pool.Release()

	var files, skipped, bytes int64
	var failed []entry
	out := bufio.NewWriter(stdout)
	// Neither hash, the context nor the pool can fail the stream.
	for e := range stream.Map(context.Background(), pool, entries, hash) {
		switch {
		case e.skipped:
			skipped++
		case e.err != nil:
			failed = append(failed, e)
		default:
			files, bytes = files+1, bytes+e.size
			shown.step()
			fmt.Fprintf(out, "%x  %s\n", e.sum, printable(e.path))
		}
	}
	shown.erase()
	if err := out.Flush(); err != nil {
		fmt.Fprintln(stderr, "checksum: cannot print the sums:", err)
		return 1
	}
	for _, e := range failed {
		complain(stderr, e.path, e.err)
	}
	fmt.Fprintf(stderr, "files: %d (%d bytes), skipped: %d, unreadable: %d, time: %v, fast path: %s\n",
		files, bytes, skipped, len(failed), time.Since(start).Round(time.Microsecond), forage.FastPath())
	return min(len(failed), 1)
}

// complain says that path could not be read, and why.
func complain(w io.Writer, path string, err error) {
	var pe *fs.PathError
	if errors.As(err, &pe) {
		err = pe.Err // its own message would repeat the path, unquoted
	}
	fmt.Fprintf(w, "checksum: cannot read %s: %v\n", printable(path), err)
}

// printable returns path, quoted if it could otherwise forge a line of output,
// drive the terminal or pass for another, quoted, path.
func printable(path string) string {
	hidden := func(r rune) bool { return !strconv.IsGraphic(r) }
	if path == "" || path[0] == '"' || !utf8.ValidString(path) || strings.ContainsFunc(path, hidden) {
		return strconv.QuoteToGraphic(path)
	}
	return path
}
