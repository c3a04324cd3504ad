package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage/forage/bench/internal/format"
)

// pages holds the page that shows each suite, between markers that bear the suite's name.
var pages = map[string]string{everydaySuite: "README.md", overviewSuite: "docs/performance.md"}

// regenerate measures the chosen suites, and rewrites their blocks in the repository at c.docs.
func (c *command) regenerate(out io.Writer) error {
	var suites []string
	for _, r := range c.rows {
		suites = union(suites, r.suite)
	}
	for _, suite := range suites { // A missing marker should show now, not after the measuring.
		if _, err := c.spliced(suite, ""); err != nil {
			return err
		}
	}
	for _, suite := range suites {
		p, block := c.plan, plan.everydayBlock
		p.rows = slices.DeleteFunc(slices.Clone(p.rows), func(r row) bool { return r.suite != suite })
		if suite == overviewSuite {
			block = plan.overviewBlock
		}
		text, err := block(p, out)
		if err == nil {
			text, err = c.spliced(suite, text)
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(c.docs, pages[suite]), []byte(text), 0o644)
		}
		if err != nil {
			return err
		}
		fmt.Fprintln(out, "wrote", pages[suite])
	}
	return nil
}

// spliced returns the page of a suite with text in its block.
func (c *command) spliced(suite, text string) (string, error) {
	if pages[suite] == "" {
		return "", fmt.Errorf("the docs have no table of %s: run it without -docs", suite)
	}
	page, err := os.ReadFile(filepath.Join(c.docs, pages[suite]))
	if err != nil {
		return "", err
	}
	if text, err = format.Splice(string(page), []format.Block{{Name: suite, Text: text}}); err != nil {
		return "", fmt.Errorf("%s: %w", pages[suite], err)
	}
	return text, nil
}

func (p plan) overviewBlock(out io.Writer) (string, error) {
	var printed strings.Builder
	err := p.overview(io.MultiWriter(out, &printed))
	return "```text\n" + printed.String() + "```\n", err
}

// everydayBlock has a line for each program.
func (p plan) everydayBlock(out io.Writer) (string, error) {
	ratios, err := p.print(out)
	t := format.Table{Labels: 2,
		Title:  fmt.Sprintf("%s, at GOMAXPROCS=%d; below 1 forage is slower", everydayTitle(ratios), p.procs),
		Header: []string{"program", "limit", "pool, over ants", "errgroup, over x/sync"}}
	for _, program := range everydayPrograms {
		var cells [3][]string
		for _, limit := range program.limits {
			text := "none"
			if limit > 0 {
				text = format.Whole(float64(limit))
			}
			cells[0] = append(cells[0], text)
			for i, pair := range poolsAndGroup {
				if r, ok := ratios[cell{program.rowName(limit), pair.column}]; ok {
					cells[i+1] = append(cells[i+1], fmt.Sprintf("%.2f", r))
				}
			}
		}
		line := []string{program.about}
		for _, values := range cells {
			line = append(line, strings.Join(values, " / "))
		}
		t.Rows = append(t.Rows, line)
	}
	return t.Markdown() + "\nMeasured on " + p.host() + ".\n", err
}
