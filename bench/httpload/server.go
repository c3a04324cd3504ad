package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// stopTimeout is how long a server may take to finish its tasks and exit.
const stopTimeout = 30 * time.Second

// buildServer compiles examples/server into dir and returns the binary's path.
func buildServer(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "server")
	out, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/forage/forage/examples/server").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("cannot build the server (run this inside bench/): %w\n%s", err, out)
	}
	return binary, nil
}

// A server is a child process that listens on a loopback port.
type server struct {
	cmd    *exec.Cmd
	stdout *bufio.Reader
	url    string
}

func startServer(ctx context.Context, binary, pool string) (*server, error) {
	cmd := exec.CommandContext(ctx, binary, "-addr", "127.0.0.1:0", "-pool", pool)
	cmd.Stderr = os.Stderr
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &server{cmd: cmd, stdout: bufio.NewReader(pipe)}
	if _, err := fmt.Fscanf(s.stdout, "listening on %s\n", &s.url); err != nil {
		return nil, errors.Join(fmt.Errorf("the server did not start: %w", err), cmd.Process.Kill(), cmd.Wait())
	}
	return s, nil
}

// stop sends SIGTERM and returns the server's own count of its tasks.
func (s *server) stop() (accepted, finished int, err error) {
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return 0, 0, errors.Join(err, s.cmd.Process.Kill(), s.cmd.Wait())
	}
	defer time.AfterFunc(stopTimeout, func() { s.cmd.Process.Kill() }).Stop()
	last, readErr := io.ReadAll(s.stdout)
	if err := errors.Join(readErr, s.cmd.Wait()); err != nil {
		return 0, 0, fmt.Errorf("the server did not stop cleanly: %w", err)
	}
	if _, err := fmt.Sscanf(string(last), "stopping\nstopped: %d tasks accepted, %d finished", &accepted, &finished); err != nil {
		return 0, 0, fmt.Errorf("the server ended with %q: %w", last, err)
	}
	return accepted, finished, nil
}

// peakMiB returns the server's peak resident memory, or "-" on a system without
// /proc. The figure in its rusage would include ours at the time of the fork.
func (s *server) peakMiB() string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return "-"
	}
	return fmt.Sprintf("%.1f", kib/1024)
}
