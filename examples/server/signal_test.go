//go:build unix

package main

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// asServer, set in the environment, makes the test binary the server.
const asServer = "FORAGE_TEST_AS_SERVER"

func TestMain(m *testing.M) {
	if os.Getenv(asServer) != "" {
		main()
		return
	}
	m.Run()
}

func TestSIGTERM(t *testing.T) {
	onEachPool(t, func(t *testing.T, kind string) {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-addr", "127.0.0.1:0", "-pool", kind, "-size", "1", "-wait", "1h")
		cmd.Env, cmd.Stderr = append(os.Environ(), asServer+"=1"), os.Stderr
		pipe, err := cmd.StdoutPipe()
		require.NoError(t, err)
		if err = cmd.Start(); errors.Is(err, syscall.ENOEXEC) {
			t.Skip("an emulated binary cannot start itself")
		}
		require.NoError(t, err)
		stdout := bufio.NewScanner(pipe)

		// 100 Continue says that the handler has begun. It then waits for the
		// body, so the request is certain to be open when the signal comes.
		conn, err := net.Dial("tcp", strings.TrimPrefix(connect(t, stdout).url, "http://"))
		require.NoError(t, err)
		defer conn.Close()
		replies := bufio.NewReader(conn)
		send := func(text string) *http.Response {
			_, err := io.WriteString(conn, text)
			require.NoError(t, err)
			resp, err := http.ReadResponse(replies, nil)
			require.NoError(t, err)
			return resp
		}
		require.Equal(t, 100, send("POST /hash HTTP/1.1\r\nHost: test\r\nContent-Length: 5\r\nExpect: 100-continue\r\n\r\n").StatusCode)

		require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		require.Equal(t, "stopping", nextLine(stdout))
		body, err := io.ReadAll(send("a\nb\nc").Body)
		require.NoError(t, err)
		assert.Equal(t, sums("a", "b", "c"), string(body))
		assert.Equal(t, "stopped: 3 tasks accepted, 3 finished", nextLine(stdout))
		assert.NoError(t, cmd.Wait())
	})
}
