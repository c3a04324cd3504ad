//go:build linux || darwin

package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOddNamesStayText(t *testing.T) {
	forged := strings.Repeat("0", 64) + "  forged"
	enter(t, map[string]string{"d/\x1b[2J": "1", "d/%s -q": "2", "d/a\n" + forged: "3"})
	status, stdout, _ := checksum("d")
	assert.Zero(t, status)
	assert.Equal(t, line("1", `"d/\x1b[2J"`)+line("2", "d/%s -q")+line("3", `"d/a\n`+forged+`"`), stdout)
}

func TestLinksAndPipesAreSkipped(t *testing.T) {
	enter(t, map[string]string{"d/file": "a", "outside/file": "b"})
	for name, target := range map[string]string{"d/to-file": "file", "d/loop": ".", "d/out": "../outside", "d/dangling": "nowhere"} {
		require.NoError(t, os.Symlink(target, name))
	}
	require.NoError(t, syscall.Mkfifo("d/pipe", 0o644))

	status, stdout, stderr := checksum("d")
	assert.Zero(t, status)
	assert.Equal(t, line("a", "d/file"), stdout)
	assert.Contains(t, stderr, "skipped: 5, unreadable: 0")
}

func TestDirMayPassThroughALink(t *testing.T) {
	enter(t, map[string]string{"real/sub/file": "a"})
	require.NoError(t, os.Symlink("real/sub", "link"))
	for dir, path := range map[string]string{"link": "link/file", "link/..": "link/../sub/file"} {
		status, stdout, _ := checksum(dir)
		assert.Zero(t, status)
		assert.Equal(t, line("a", path), stdout)
	}
}

func TestPipeIsNeverWaitedFor(t *testing.T) {
	enter(t, nil)
	require.NoError(t, syscall.Mkfifo("pipe", 0o644))

	_, _, err := hashFile("pipe") // as if it had been a file when it was listed
	assert.ErrorIs(t, err, errNotRegular)

	status, _, stderr := checksum("pipe")
	assert.Equal(t, 1, status)
	assert.Equal(t, "checksum: cannot read pipe: not a directory\n", stderr)
}

func TestUnreadableFilesDoNotStopTheRest(t *testing.T) {
	enter(t, map[string]string{"d/a": "a", "d/b\nlocked": "b", "d/c/hidden": "c", "d/z": "z"})
	for path, mode := range map[string]os.FileMode{".": 0o755, "d": 0o755, "d/a": 0o644, "d/z": 0o644, "d/b\nlocked": 0, "d/c": 0} {
		require.NoError(t, os.Chmod(path, mode))
	}
	t.Cleanup(func() { assert.NoError(t, os.Chmod("d/c", 0o755)) })
	dropRoot(t)

	status, stdout, stderr := checksum("d")
	assert.Equal(t, 1, status)
	assert.Equal(t, line("a", "d/a")+line("z", "d/z"), stdout)
	assert.Contains(t, stderr, `checksum: cannot read "d/b\nlocked": permission denied`+"\n")
	assert.Contains(t, stderr, "checksum: cannot read d/c: permission denied\n")
	assert.Contains(t, stderr, "files: 2 (2 bytes), skipped: 0, unreadable: 2")
}

// dropRoot makes the process an ordinary user until the test ends: root can read anything.
func dropRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		return
	}
	const nobody = 65534
	if err := syscall.Seteuid(nobody); err != nil {
		t.Skipf("root is the only user here: %v", err)
	}
	t.Cleanup(func() { require.NoError(t, syscall.Seteuid(0)) })
}
