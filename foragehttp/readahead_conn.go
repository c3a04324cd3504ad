package foragehttp

// This file keeps reading ahead from changing what a handler finds on its connection.

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/felixge/httpsnoop"
)

// writer returns a ResponseWriter whose Hijack gives back the bytes that were read ahead.
// It does not wrap a middleware's, whose type the handler may assert.
func (b *readAhead) writer() http.ResponseWriter {
	if !isServers(b.w) {
		return b.w
	}
	return httpsnoop.Wrap(b.w, httpsnoop.Hooks{Hijack: func(httpsnoop.HijackFunc) httpsnoop.HijackFunc { return b.hijack }})
}

func (b *readAhead) hijack() (net.Conn, *bufio.ReadWriter, error) {
	if !b.awaitRead() {
		b.interrupt()
	}
	conn, rw, err := b.w.(http.Hijacker).Hijack()
	if err != nil {
		return nil, nil, err
	}
	// Handlers take what is buffered and then read conn itself, so all of it is buffered.
	n := len(b.data) + rw.Reader.Buffered()
	rw.Reader = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(b.data), rw.Reader), max(n, rw.Reader.Size()))
	_, err = rw.Peek(n)
	return conn, rw, err
}

// isServers reports whether v is a Body, or the HTTP/1 ResponseWriter, as net/http made it.
// A type that is not known here is taken for a middleware's, which is always safe.
func isServers[T any](v T) bool {
	t := reflect.TypeOf(v)
	return t != nil && slices.Contains([]string{"*http.body", "*http.response", "*http.http2requestBody"}, t.String())
}

// closeAfterAnswer keeps an HTTP/1 connection from being used again. It may be too late
// for "Connection: close", but an overrun MaxBytesReader has that effect at any time, if it
// is given the server's own ResponseWriter.
func closeAfterAnswer(w http.ResponseWriter) {
	for {
		wrapper, ok := w.(unwrapper)
		if !ok {
			break
		}
		w = wrapper.Unwrap()
	}
	_, _ = http.MaxBytesReader(w, io.NopCloser(strings.NewReader("x")), 0).Read(make([]byte, 1))
}
