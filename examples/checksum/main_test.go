package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// enter moves the test into a new directory that holds files, given as path and content.
func enter(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for path, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
}

func checksum(args ...string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = run(args, &out, &errs)
	return status, out.String(), errs.String()
}

// line is the line of output for a file.
func line(content, path string) string {
	return fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(content)), filepath.FromSlash(path))
}

func TestKnownSums(t *testing.T) {
	enter(t, map[string]string{"d/abc": "abc", "d/sub/empty": ""})
	want := filepath.FromSlash("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad  d/abc\n" +
		"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855  d/sub/empty\n")
	for _, dir := range []string{"d", filepath.FromSlash("d/")} {
		status, stdout, stderr := checksum(dir)
		assert.Zero(t, status)
		assert.Equal(t, want, stdout)
		assert.Regexp(t, `^files: 2 \(3 bytes\), skipped: 0, unreadable: 0, time: \S+s, fast path: `+forage.FastPath()+"\n$", stderr)
	}
}

func TestOrderDoesNotDependOnWorkers(t *testing.T) {
	files := map[string]string{}
	var want strings.Builder
	for i := range 300 {
		path, content := fmt.Sprintf("d/%d/%03d", i/100, i), strings.Repeat(fmt.Sprint(i), i%7*5000)
		files[path] = content
		want.WriteString(line(content, path))
	}
	enter(t, files)
	for _, workers := range []string{"1", "3", "200"} {
		status, stdout, _ := checksum("-workers", workers, "d")
		assert.Zero(t, status)
		assert.Equal(t, want.String(), stdout, "%s workers", workers)
	}
}

func TestSummaryAlone(t *testing.T) {
	enter(t, map[string]string{"d/a": "a"})
	require.NoError(t, os.Mkdir("empty", 0o755))
	for args, want := range map[string]string{"-q d": "files: 1 ", "empty": "files: 0 "} {
		status, stdout, stderr := checksum(strings.Fields(args)...)
		assert.Zero(t, status)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, want)
	}
}

func TestMisuse(t *testing.T) {
	enter(t, map[string]string{"file": "a"})
	for _, tc := range []struct {
		args   []string
		status int
		want   string
	}{
		{nil, 2, "want one directory"},
		{[]string{".", "-q"}, 2, "after any flags"},
		{[]string{"-workers", "0", "."}, 2, "-workers is 0; want 1 to 1024"},
		{[]string{"-workers", "1025", "."}, 2, "-workers is 1025"},
		{[]string{"-nope", "."}, 2, "not defined: -nope"},
		{[]string{"-h"}, 0, "usage: checksum"},
		{[]string{"missing"}, 1, "cannot read missing: "},
		{[]string{"missing\x1b[2J"}, 1, `cannot read "missing\x1b[2J": `},
		{[]string{""}, 1, `cannot read "": `},
		{[]string{"file"}, 1, "cannot read file: "},
	} {
		status, stdout, stderr := checksum(tc.args...)
		assert.Equal(t, tc.status, status, "%q", tc.args)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, tc.want)
		assert.NotContains(t, stderr, "\x1b")
	}
}

func TestOutputFails(t *testing.T) {
	enter(t, map[string]string{"d/a": "a"})
	closed, err := os.Create("out")
	require.NoError(t, err)
	require.NoError(t, closed.Close())
	var stderr strings.Builder
	assert.Equal(t, 1, run([]string{"d"}, closed, &stderr))
	assert.Contains(t, stderr.String(), "cannot print the sums")
}

func TestPrintable(t *testing.T) {
	for _, plain := range []string{"a b", "größe", "日本語\u3000.txt", `back\slash`, "%s%d", "$(x);`y`", `a"b`} {
		assert.Equal(t, plain, printable(plain))
	}
	for path, want := range map[string]string{
		"a\nb":         `"a\nb"`,
		"a\rb":         `"a\rb"`,
		"\x1b[31m":     `"\x1b[31m"`,
		"caf\xe9":      `"caf\xe9"`,
		"\u202etxt.sh": `"\u202etxt.sh"`,
		`"a\nb"`:       `"\"a\\nb\""`,
	} {
		assert.Equal(t, want, printable(path))
	}
}
