package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPercentile(t *testing.T) {
	var latencies []time.Duration
	assert.Equal(t, "-", percentile(latencies, 99))
	for ms := 200; ms > 0; ms-- {
		latencies = append(latencies, time.Duration(ms)*time.Millisecond)
	}
	assert.Equal(t, "100.5", percentile(latencies, 50))
	assert.Equal(t, "198.0", percentile(latencies, 99))
	assert.Equal(t, "200.0", percentile(latencies[:1], 99))
}

func TestAuditSeesALoss(t *testing.T) {
	const n = tasksPerRequest
	for _, tc := range []struct {
		accepted, finished, lost int
		ok                       bool
	}{
		{2 * n, 2 * n, 0, true},
		{2 * n, 2*n - 1, 0, false},
		{2*n + 1, 2*n + 1, 1, false},
		{3 * n, 3 * n, 1, false},
	} {
		r := result{served: make([]time.Duration, 2), accepted: tc.accepted, finished: tc.finished}
		assert.Equal(t, tc.lost, r.lost(), "%+v", tc)
		assert.Equal(t, tc.ok, r.audit() == nil, "%+v", tc)
	}
}

func TestEveryAnswerIsCounted(t *testing.T) {
	want := newClient("").want
	var n atomic.Int64
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		switch n.Add(1) % 4 {
		case 0:
			io.WriteString(w, want)
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			io.WriteString(w, want[1:])
		case 3:
			panic(http.ErrAbortHandler)
		}
	}))
	defer mock.Close()

	c := newClient(mock.URL)
	c.transport.DisableKeepAlives = true
	c.offer(t.Context(), 320, time.Second/8)
	assert.Len(t, c.result.served, 10)
	assert.Len(t, c.result.refused, 10)
	assert.Equal(t, 20, c.result.failed)
	assert.Error(t, c.result.failure)
}

func TestCompare(t *testing.T) {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("builds the server, and stops it with SIGTERM")
	}
	var out strings.Builder
	require.NoError(t, compare(t.Context(), minDuration, &out, t.Output()))
	assert.Regexp(t, `0\.5x +forage .*\n *0\.5x +ants .*\n *10x +forage .*\n *10x +ants .*\n$`, out.String())
}
