package main

import (
	"fmt"
	"io"
	"io/fs"
	"time"
)

// isTerminal reports whether w is a character device: a terminal, or the null
// device, to which it makes no difference.
func isTerminal(w io.Writer) bool {
	f, ok := w.(fs.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&fs.ModeCharDevice != 0
}

// redraw is the least time between two drawings of the progress.
const redraw = 100 * time.Millisecond

// A progress is a count of files that overwrites itself on one line of a
// terminal. Only one goroutine uses it.
type progress struct {
	w     io.Writer
	files int
	drawn time.Time
	width int // of what is on the line
}

// step counts one more file.
func (p *progress) step() {
	p.files++
	if time.Since(p.drawn) >= redraw {
		line := fmt.Sprint("hashing file ", p.files)
		fmt.Fprint(p.w, "\r", line)
		p.drawn, p.width = time.Now(), len(line)
	}
}

// erase leaves the line empty for whatever is printed next.
func (p *progress) erase() { fmt.Fprintf(p.w, "\r%*s\r", p.width, "") }
