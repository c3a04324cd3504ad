package foragegrpc

import (
	"context"
	"io"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
)

// eofDelay is how long a call of an unknown method keeps the slot of its first message while
// it waits to learn whether there is a second. A unary client sends the end with the message.
const eofDelay = 10 * time.Millisecond

// StreamServerInterceptor returns an interceptor under which a stream holds a slot only
// while it works on a message, so that idle streams do not fill the pool. choose is as
// for [UnaryServerInterceptor], and is called once for each stream.
//
// A stream has no slot until its first message. RecvMsg frees the slot, waits for a
// message, and then waits for a slot in which to handle it. The slot is also freed when
// the handler returns or panics. The rest depends on the kind of method:
//
//   - A server-streaming method receives only once, so its first SendMsg or SendHeader
//     frees the slot, and its later work has no limit unless it calls [forage.Pool.Do].
//     A subscription with nothing to send yet should call the stream's SendHeader.
//   - A client-streaming method takes a slot for io.EOF too, as it then works out its answer.
//   - A bidirectional method keeps its slot while it sends, since another goroutine may be
//     the sender. So a client that stops reading can hold a slot, as can a handler that
//     stops receiving and goes on sending. Choose nil for such a method, and call Do
//     around its work.
//   - Behind [grpc.UnknownServiceHandler], as in a proxy, any method may be unary. So a call
//     that has sent nothing by io.EOF holds a slot from then until it sends. If io.EOF follows
//     the first message at once, that is the message's own slot.
//
// If a message gets no slot, the stream is aborted: its context is cancelled, RecvMsg and
// the sends fail, and the call ends with the refusal's status whatever the handler returns.
// If earlier messages have been handled, a trailer tells the client not to retry the call.
//
// The pool's Stats count each message as a task. StreamServerInterceptor panics if
// choose is nil.
func StreamServerInterceptor(choose func(ctx context.Context, method string) *forage.Pool) grpc.StreamServerInterceptor {
	if choose == nil {
		panic("foragegrpc: StreamServerInterceptor called with a nil choose function")
	}
	return func(srv any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) (err error) {
		pool, err := poolFor(stream.Context(), info.FullMethod, choose)
		if err != nil {
			return err
		}
		if pool == nil {
			return handler(srv, stream)
		}
		s := &limitedStream{ServerStream: stream, info: info, pool: pool}
		s.unknown = srv == nil && info.IsClientStream && info.IsServerStream
		s.ctx, s.cancel = context.WithCancelCause(stream.Context())
		defer func() { err = s.end(err) }()
		return handler(srv, s)
	}
}

// A limitedStream holds at most one slot. One goroutine may receive while another
// sends, and either may outlive the handler.
type limitedStream struct {
	grpc.ServerStream
	info    *grpc.StreamServerInfo
	unknown bool // the server has no such method, and so info says nothing of its kind
	pool    hook.Pool[*forage.Pool]
	ctx     context.Context // the handler's; done also after a refusal
	cancel  context.CancelCauseFunc

	mu      sync.Mutex
	outcome hook.Outcome // of the slot that is held; set by acquire
	release func()       // nil unless a slot is held; set by acquire, and cleared by free
	granted int          // how many slots it has had; written by acquire
	refusal error        // the status of the message that got no slot; written by acquire
	eof     bool         // the client has no more to send; written by RecvMsg
	sent    bool         // the answer has begun; written by beforeSend
	ended   bool         // the handler has returned; written by end
}

func (s *limitedStream) Context() context.Context { return s.ctx }

func (s *limitedStream) RecvMsg(m any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refusal != nil {
		return s.refusal
	}
	err := s.receive(m)
	s.eof = err == io.EOF
	if !s.eof || !s.worksAtEOF() {
		s.free(nil)
	}
	if err == nil || s.eof && s.worksAtEOF() && s.release == nil {
		s.acquire()
	}
	if s.refusal != nil {
		return s.refusal
	}
	return err
}

// worksAtEOF reports whether the handler has yet to work out its answer. The caller holds mu.
func (s *limitedStream) worksAtEOF() bool { return !s.info.IsServerStream || s.unknown && !s.sent }

// receive frees the slot and waits for a message. The caller holds mu, which is unlocked meanwhile.
func (s *limitedStream) receive(m any) error {
	if s.unknown && s.granted == 1 && !s.sent {
		// A proxy has passed the message on by now, so the backend may be at work on it.
		waiting := true
		timer := time.AfterFunc(eofDelay, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if waiting {
				s.free(nil)
			}
		})
		defer timer.Stop()
		defer func() { waiting = false }()
	} else {
		s.free(nil)
	}
	s.mu.Unlock()
	defer s.mu.Lock()
	return s.ServerStream.RecvMsg(m)
}

func (s *limitedStream) SendMsg(m any) error {
	refusal := s.beforeSend()
	if refusal != nil {
		return refusal
	}
	return s.ServerStream.SendMsg(m)
}

func (s *limitedStream) SendHeader(md metadata.MD) error {
	refusal := s.beforeSend()
	if refusal != nil {
		return refusal
	}
	return s.ServerStream.SendHeader(md)
}

func (s *limitedStream) beforeSend() (refusal error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent = true
	if s.onlySends() {
		s.free(nil)
	} else if s.release != nil {
		s.outcome.Streaming()
	}
	return s.refusal
}

// onlySends reports whether the rest of the call is a stream of answers. The caller holds mu.
func (s *limitedStream) onlySends() bool {
	return !s.info.IsClientStream || s.unknown && s.eof && s.sent
}

// acquire waits for a slot, and aborts the stream if it gets none. grpc-go cancels the
// context once the handler has returned, so no receiver stays in line after that. The caller
// holds mu, which is unlocked meanwhile.
func (s *limitedStream) acquire() {
	s.mu.Unlock()
	outcome, release, err := s.pool.Acquire(s.ServerStream.Context())
	s.mu.Lock()
	if err != nil {
		s.refusal = statusOf(err)
		s.cancel(s.refusal)
		return
	}
	s.outcome, s.release = outcome, release
	s.granted++
	if s.ended || s.eof && !s.worksAtEOF() {
		s.free(nil) // Nobody else may be left to do so.
	}
}

// free gives back the slot if one is held, for work that ended with err. The caller holds mu.
func (s *limitedStream) free(err error) {
	if s.release == nil {
		return
	}
	if overloaded(s.ServerStream.Context(), err) {
		s.outcome.Overloaded()
	}
	s.release()
	s.outcome, s.release = nil, nil
}

// end is given the handler's error, and returns the call's.
func (s *limitedStream) end(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.free(err)
	s.cancel(nil)
	if s.refusal == nil {
		return err
	}
	if s.granted > 0 {
		// A client that has had no header would otherwise send every message again.
		s.SetTrailer(metadata.Pairs("grpc-retry-pushback-ms", "-1"))
	}
	return s.refusal
}
