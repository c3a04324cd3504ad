// Package format writes measurements as text and Markdown, and splices them into pages.
package format

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Table is a titled grid of text. An empty cell was not measured.
type Table struct {
	Name   string // of its block in a page
	Title  string
	Labels int // how many columns on the left hold words; the rest hold figures
	Header []string
	Rows   [][]string
}

// Text lays t out for a terminal.
func (t Table) Text() string {
	lines := append([][]string{t.Header}, t.Rows...)
	widths := make([]int, len(t.Header))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var b strings.Builder
	b.WriteString(t.Title + "\n")
	for _, line := range lines {
		for i, cell := range line {
			if i < t.Labels {
				fmt.Fprintf(&b, "  %-*s", widths[i], cell)
			} else {
				fmt.Fprintf(&b, "  %*s", widths[i], cell)
			}
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// Markdown lays t out for a page.
func (t Table) Markdown() string {
	rule := slices.Repeat([]string{"--:"}, len(t.Header))
	for i := range min(t.Labels, len(rule)) {
		rule[i] = "---"
	}
	var b strings.Builder
	b.WriteString(t.Title + ":\n\n")
	for _, line := range append([][]string{t.Header, rule}, t.Rows...) {
		b.WriteString("| " + strings.Join(line, " | ") + " |\n")
	}
	return b.String()
}

// Whole formats x, which must not be negative, as an integer with commas.
func Whole(x float64) string {
	digits := fmt.Sprintf("%.0f", x)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Number is Whole, but keeps a decimal where that leaves only one digit.
func Number(x float64) string {
	if x < 9.95 {
		return fmt.Sprintf("%.1f", x)
	}
	return Whole(x)
}

// Times formats a ratio to three figures.
func Times(ratio float64) string {
	if ratio < 9.995 {
		return fmt.Sprintf("%.2f×", ratio)
	}
	return fmt.Sprintf("%.1f×", ratio)
}

// Time formats nanoseconds in the largest unit, up to ms, that leaves two digits.
func Time(nanos float64) string {
	switch {
	case nanos >= 1e7:
		return Whole(nanos/1e6) + " ms"
	case nanos >= 1e4:
		return Whole(nanos/1e3) + " µs"
	}
	return Number(nanos) + " ns"
}
