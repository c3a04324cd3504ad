package foragehttp

import (
	"io"
	"maps"
	"net/http"
	"runtime"
	"sync"
	"time"
)

const (
	// maxReadAhead is the size of the largest body that is read while its request waits.
	maxReadAhead = 64 << 10

	// readGrace is how long a silent client can hold up a handler that needs the last
	// read to end, where that read cannot be ended without harm.
	readGrace = 250 * time.Millisecond
)

// A readAhead is the body of a waiting request. A goroutine, fill, reads it into
// memory until handOver. Read then gives what was read, followed by the rest.
//
// A read of the network cannot be withdrawn, and the client may send nothing more
// until it has an answer. So the handler starts without waiting for fill's last read.
type readAhead struct {
	w      http.ResponseWriter
	r      *http.Request
	body   io.ReadCloser // the one that r came with
	timer  *time.Timer   // starts fill
	filled chan struct{} // closed when fill has ended
	left   sync.Once     // for leaveMiddleware

	// net/http writes the trailers into the first map during a read, which may be
	// fill's. The handler is given the second, which Read fills in.
	received, trailer http.Header

	mu      sync.Mutex
	data    []byte // read and not yet given out; fill appends, and Read takes from the front
	err     error  // what ended fill's reading; written by fill and Close
	raise   func() // repeats the panic or Goexit that ended it instead; written by fill
	started bool   // fill has begun a read; written by fill
	reading bool   // fill is in a read, into the spare capacity of data; written by fill
	stopped bool   // fill must begin no other read; written by handOver
}

// startReadAhead starts to read r's body after bodyDelay. It calls tooLarge, and reads no
// further, if the body has more than maxReadAhead bytes.
func startReadAhead(w http.ResponseWriter, r *http.Request, tooLarge func()) *readAhead {
	b := &readAhead{w: w, r: r, body: r.Body, filled: make(chan struct{}), received: r.Trailer, trailer: r.Trailer.Clone()}
	b.timer = time.AfterFunc(bodyDelay, func() { b.fill(tooLarge) })
	return b
}

func (b *readAhead) fill(tooLarge func()) {
	defer close(b.filled)
	b.mu.Lock()
	defer b.mu.Unlock()
	for !b.stopped && b.err == nil && b.raise == nil {
		if len(b.data) > maxReadAhead {
			tooLarge()
			return
		}
		b.readOnce()
	}
}

// readOnce adds one read to data. The caller holds mu, which is unlocked meanwhile.
func (b *readAhead) readOnce() {
	var n int
	var err error
	space, raise := b.space(), runtime.Goexit
	b.started, b.reading = true, true
	b.mu.Unlock()
	defer func() {
		if value := recover(); value != nil {
			raise = func() { panic(value) }
		}
		b.mu.Lock()
		b.reading = false
		if b.err == nil {
			b.data, b.err, b.raise = b.data[:len(b.data)+n], err, raise
		}
	}()
	read, err := b.body.Read(space)
	n, raise = len(space[:read]), nil // A count that is out of range panics here.
}

// space returns room for the next read. The buffer grows with what has arrived, not
// with what the client has promised, and up to one byte over the limit, which tells a
// body of just that size from a larger one. The caller holds mu.
func (b *readAhead) space() []byte {
	if n := len(b.data); n == cap(b.data) {
		b.data = append(make([]byte, 0, min(2*n+512, maxReadAhead+1)), b.data...)
	}
	return b.data[len(b.data):cap(b.data)]
}

// handOver ends the reading ahead. If any has begun, it makes b the request's body and
// reports true. The request is changed in place, so that outer middleware finds the bytes
// that the handler leaves, and whatever else the handler writes there.
func (b *readAhead) handOver() bool {
	b.timer.Stop()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stopped = true
	if b.started {
		b.r.Body, b.r.Trailer = b, b.trailer
	}
	return b.started
}

func (b *readAhead) Read(p []byte) (n int, err error) {
	n, _ = b.take(p)
	if n > 0 || len(p) == 0 {
		return n, nil
	}
	<-b.filled
	n, err = b.take(p)
	if n == 0 && err == nil {
		if b.raise != nil {
			b.raise() // where it would have happened had the request not waited
		}
		n, err = b.body.Read(p)
	}
	if err == io.EOF {
		maps.Copy(b.trailer, b.received)
	}
	return n, err
}

// take moves bytes from memory to p. Once there are none, it returns fill's error.
func (b *readAhead) take(p []byte) (n int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.data) == 0 {
		return 0, b.err
	}
	n = copy(p, b.data)
	b.data = b.data[n:]
	return n, nil
}

func (b *readAhead) Close() error {
	b.leaveMiddleware()
	b.mu.Lock()
	b.data, b.err = nil, http.ErrBodyReadAfterClose
	b.mu.Unlock()
	return b.body.Close()
}

// finish is called once the request has been answered. A read of the server's own body is
// left for the server to end. Over HTTP/1 that cancels the context of the whole connection.
func (b *readAhead) finish() {
	b.leaveMiddleware()
	if b.r.ProtoMajor == 1 && b.isReading() {
		closeAfterAnswer(b.w)
	}
}

// leaveMiddleware ends fill's read if that is inside a middleware's Body, which is about to
// be closed and may then be used again. The request is HTTP/2's, so its context is unharmed.
func (b *readAhead) leaveMiddleware() {
	b.left.Do(func() { // Close may come from another goroutine, and must not use w after finish.
		if !isServers(b.body) && b.isReading() && !b.interrupt() {
			b.body.Close()
			b.awaitRead()
		}
	})
}

// interrupt makes fill's read fail, and waits for it. It reports false if w hides the deadline.
func (b *readAhead) interrupt() bool {
	err := http.NewResponseController(b.w).SetReadDeadline(time.Unix(1, 0))
	if err == nil {
		<-b.filled
	}
	return err == nil
}

// awaitRead reports whether fill ends within readGrace.
func (b *readAhead) awaitRead() bool {
	select {
	case <-b.filled:
		return true
	case <-time.After(readGrace):
		return false
	}
}

func (b *readAhead) isReading() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reading
}
