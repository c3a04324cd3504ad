package main

import (
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A device is a file of some kind that keeps what is written to it.
type device struct {
	fs.File
	strings.Builder
}

func newDevice(t *testing.T, mode fs.FileMode) *device {
	f, err := fstest.MapFS{"device": {Mode: mode}}.Open("device")
	require.NoError(t, err)
	return &device{File: f}
}

func TestOutputSuitsWhereItGoes(t *testing.T) {
	const terminal, pipe = os.ModeDevice | os.ModeCharDevice, os.ModeNamedPipe
	const shown, summary = `\rhashing file 1\r {14}\r`, `files: 1 [^\r]*\n$`
	enter(t, map[string]string{"d/a": "a"})
	for name, tc := range map[string]struct {
		args           string
		stdout, stderr fs.FileMode
		sums, rest     string
	}{
		"terminal":       {"d", terminal, terminal, "", shown + summary},
		"quiet":          {"-q d", terminal, terminal, "", summary},
		"errors to pipe": {"d", terminal, pipe, "", summary},
		"sums to pipe":   {"d", pipe, terminal, line("a", "d/a"), summary},
		"sums to file":   {"d", 0, terminal, line("a", "d/a"), summary},
	} {
		stdout, stderr := newDevice(t, tc.stdout), newDevice(t, tc.stderr)
		assert.Zero(t, run(strings.Fields(tc.args), stdout, stderr), name)
		assert.Equal(t, tc.sums, stdout.String(), name)
		assert.Regexp(t, "^"+tc.rest, stderr.String(), name)
	}
}

func TestProgressIsRedrawnNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := progress{w: &out}
		for range 25 {
			p.step()
			time.Sleep(redraw / 10)
		}
		assert.Equal(t, "\rhashing file 1\rhashing file 11\rhashing file 21", out.String())
	})
}
