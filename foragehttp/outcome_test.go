package foragehttp

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A report is a hook.Outcome that records what it is told.
type report struct{ overloaded, streaming bool }

func (r *report) Overloaded() { r.overloaded = true }
func (r *report) Streaming()  { r.streaming = true }

func TestWhichStatusesAreOverload(t *testing.T) {
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	late, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	for status := 200; status < 600; status++ {
		for _, ctx := range []context.Context{t.Context(), late, gone} {
			var got report
			w := httptest.NewRecorder()
			observe(ctx, &got, w).WriteHeader(status)
			assert.Equal(t, status, w.Code)
			assert.Equal(t, report{overloaded: ctx != gone && (status == 429 || status == 503 || status == 504)}, got, status)
		}
	}
}

// A brokenWriter can flush and be hijacked, and fails at both.
type brokenWriter struct{ *httptest.ResponseRecorder }

func (brokenWriter) FlushError() error { return io.ErrClosedPipe }

func (brokenWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) { return nil, nil, io.ErrClosedPipe }

func TestFlushAndHijackAreStreaming(t *testing.T) {
	for name, stream := range map[string]func(http.ResponseWriter){
		"Flush":      func(w http.ResponseWriter) { w.(http.Flusher).Flush() },
		"FlushError": func(w http.ResponseWriter) { assert.Equal(t, io.ErrClosedPipe, http.NewResponseController(w).Flush()) },
		"Hijack": func(w http.ResponseWriter) {
			_, _, err := w.(http.Hijacker).Hijack()
			assert.Equal(t, io.ErrClosedPipe, err)
		},
	} {
		var got report
		w := observe(t.Context(), &got, brokenWriter{httptest.NewRecorder()})
		io.WriteString(w, "hello")
		assert.Zero(t, got, name)
		stream(w)
		assert.Equal(t, report{streaming: true}, got, name)
	}
}

type onlyUnwrap struct{ http.ResponseWriter }

func (w onlyUnwrap) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func TestFlushBelowAMiddlewareIsStreaming(t *testing.T) {
	var got report
	w := httptest.NewRecorder()
	assert.NoError(t, http.NewResponseController(observe(t.Context(), &got, onlyUnwrap{onlyUnwrap{w}})).Flush())
	assert.True(t, w.Flushed)
	assert.Equal(t, report{streaming: true}, got)
}
