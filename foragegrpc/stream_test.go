package foragegrpc_test

import (
	"cmp"
	"context"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/forage/forage"
	"github.com/forage/forage/foragegrpc"
)

// Any message will do, in both directions.
type message = healthpb.HealthCheckRequest

const streamMethod = "/test.Service/Stream"

// Under retryPolicy, a client sends a refused call a second time unless it is told not to.
const retryPolicy = `{"methodConfig": [{"name": [{}], "retryPolicy": {"maxAttempts": 2, "initialBackoff": "0.001s",
	"maxBackoff": "0.001s", "backoffMultiplier": 1, "retryableStatusCodes": ["RESOURCE_EXHAUSTED"]}}]}`

var (
	serverStreaming = grpc.StreamDesc{ServerStreams: true}
	clientStreaming = grpc.StreamDesc{ClientStreams: true}
	bidirectional   = grpc.StreamDesc{ServerStreams: true, ClientStreams: true}

	everyKind = map[string]grpc.StreamDesc{"server": serverStreaming, "client": clientStreaming, "bidirectional": bidirectional}
)

// serveStream serves one method, and returns a function that opens a stream to it and
// sends a first message. The interceptors in outer run before the pool's.
func serveStream(t *testing.T, p *forage.Pool, kind grpc.StreamDesc, handler func(grpc.ServerStream) error, outer ...grpc.StreamServerInterceptor) (open func(context.Context) grpc.ClientStream) {
	kind.StreamName = "Stream"
	kind.Handler = func(_ any, s grpc.ServerStream) error { return handler(s) }
	server := grpc.NewServer(grpc.ChainStreamInterceptor(append(outer, foragegrpc.StreamServerInterceptor(always(p)))...))
	server.RegisterService(&grpc.ServiceDesc{ServiceName: "test.Service", HandlerType: (*any)(nil), Streams: []grpc.StreamDesc{kind}}, t)
	conn := serve(t, server, grpc.WithDefaultServiceConfig(retryPolicy))
	return func(ctx context.Context) grpc.ClientStream {
		s, err := conn.NewStream(ctx, &kind, streamMethod)
		require.NoError(t, err)
		if err := s.SendMsg(new(message)); err != io.EOF { // That says that the server has ended the stream.
			require.NoError(t, err)
		}
		return s
	}
}

func recv(s interface{ RecvMsg(any) error }) error { return s.RecvMsg(new(message)) }

func echo(s grpc.ServerStream) error {
	for recv(s) == nil && s.SendMsg(new(message)) == nil {
	}
	return nil
}

// held returns how many slots of a pool with timings are in use.
func held(p *forage.Pool) int { return len(p.Longest(100)) }

func TestIdleStreamsDoNotFillThePool(t *testing.T) {
	const size = 16
	for name, kind := range everyKind {
		t.Run(name, func(t *testing.T) {
			p, received := newPool(t, size), make(chan error, size+1)
			open := serveStream(t, p, kind, func(s grpc.ServerStream) error {
				received <- recv(s)
				if kind.ClientStreams {
					return recv(s)
				}
				assert.NoError(t, s.SendHeader(nil))
				<-s.Context().Done()
				return nil
			})
			for range size + 1 {
				open(t.Context())
			}
			require.Eventually(t, func() bool { return p.Stats().Completed == size+1 }, hangTimeout, time.Millisecond)
			for range size + 1 {
				assert.NoError(t, <-received)
			}
		})
	}
}

func TestHealthChecksHaveNoLimit(t *testing.T) {
	for name, refusing := range refusals(t) {
		server := grpc.NewServer(
			grpc.UnaryInterceptor(foragegrpc.UnaryServerInterceptor(always(refusing.pool))),
			grpc.StreamInterceptor(foragegrpc.StreamServerInterceptor(always(refusing.pool))),
		)
		healthpb.RegisterHealthServer(server, health.NewServer())
		client := healthpb.NewHealthClient(serve(t, server))
		_, err := client.Check(testContext(t), new(message))
		assert.NoError(t, err, name)
		watch, err := client.Watch(testContext(t), new(message))
		require.NoError(t, err)
		assert.NoError(t, recv(watch), name)
	}
}

func TestWhenAStreamHoldsASlot(t *testing.T) {
	for name, want := range map[string][]int{ // at the start, and after a message, EOF if any, and a send
		"server":        {0, 1, 0},
		"client":        {0, 1, 1, 1},
		"bidirectional": {0, 1, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			p, kind, seen := newPool(t, 2, forage.WithTimings(true)), everyKind[name], make(chan []int, 1)
			s := serveStream(t, p, kind, func(s grpc.ServerStream) error {
				got := []int{held(p)}
				assert.NoError(t, recv(s))
				got = append(got, held(p))
				for _, task := range p.Longest(1) {
					assert.Equal(t, streamMethod, task.Func)
				}
				if kind.ClientStreams {
					assert.Equal(t, io.EOF, recv(s))
					got = append(got, held(p))
				}
				assert.NoError(t, s.SendMsg(new(message)))
				seen <- append(got, held(p))
				return nil
			})(testContext(t))
			require.NoError(t, s.CloseSend())
			require.NoError(t, recv(s))
			assert.Equal(t, want, <-seen)
			assert.NoError(t, p.Wait(testContext(t)))
		})
	}
}

func TestSendFromAnotherGoroutineLeavesTheSlotHeld(t *testing.T) {
	p := newPool(t, 1, forage.WithTimings(true))
	s := serveStream(t, p, bidirectional, func(s grpc.ServerStream) error {
		assert.NoError(t, recv(s))
		sent := make(chan error)
		go func() { sent <- s.SendMsg(new(message)) }()
		assert.NoError(t, <-sent)
		assert.Equal(t, 1, held(p))
		return nil
	})(testContext(t))
	assert.NoError(t, recv(s))
	assert.Equal(t, io.EOF, recv(s))
}

func TestEachMessageWaitsItsTurn(t *testing.T) {
	p := newPool(t, 1)
	s := serveStream(t, p, bidirectional, echo)(testContext(t))
	require.NoError(t, recv(s))
	release := hold(t, p)
	require.NoError(t, s.SendMsg(new(message)))
	untilWaiting(t, p, 1)
	release()
	assert.NoError(t, recv(s))
}

// The handler hides the error, as many do that loop until a receive fails.
func TestStreamRefusals(t *testing.T) {
	for name, want := range refusals(t) {
		for kindName, kind := range everyKind {
			t.Run(name+"/"+kindName, func(t *testing.T) {
				s := serveStream(t, want.pool, kind, func(s grpc.ServerStream) error {
					assertStatus(t, recv(s), want.code, want.message)
					assertStatus(t, recv(s), want.code, want.message)
					return nil
				})(testContext(t))
				assertStatus(t, recv(s), want.code, want.message)
			})
		}
	}
}

func TestRefusalInMidStream(t *testing.T) {
	p := newPool(t, 1)
	s := serveStream(t, p, bidirectional, echo)(testContext(t))
	require.NoError(t, recv(s))
	p.Release()
	require.NoError(t, s.SendMsg(new(message)))
	assertStatus(t, recv(s), codes.Unavailable, "stopped")
}

// The pool is full for one message only, so a second attempt would succeed.
func TestOnlyAStreamThatHadNoEffectIsRetried(t *testing.T) {
	for refusedAt, want := range []codes.Code{codes.OK, codes.ResourceExhausted, codes.ResourceExhausted} {
		var attempts, handled atomic.Int64
		p := newPool(t, 1, forage.WithNonblocking(true))
		s := serveStream(t, p, clientStreaming, func(s grpc.ServerStream) error {
			for recv(s) == nil {
				handled.Add(1)
			}
			return s.SendMsg(new(message))
		}, func(srv any, s grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
			if attempts.Add(1) > 1 {
				return next(srv, s)
			}
			release := func() {}
			defer func() { release() }()
			return next(srv, afterRecv{s, func() {
				if handled.Load() == int64(refusedAt) {
					release, _ = p.TryAcquire(1)
				}
			}})
		})(testContext(t))
		s.SendMsg(new(message)) // It fails if the refusal has come.
		require.NoError(t, s.CloseSend())
		assert.Equal(t, want, status.Code(recv(s)), refusedAt)
		assert.EqualValues(t, cmp.Or(refusedAt, 2), handled.Load())
	}
}

// An afterRecv is a stream that calls f after each RecvMsg.
type afterRecv struct {
	grpc.ServerStream
	f func()
}

func (s afterRecv) RecvMsg(m any) error {
	defer s.f()
	return s.ServerStream.RecvMsg(m)
}

func TestRefusalAbortsTheStream(t *testing.T) {
	for name, kind := range everyKind {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, 1)
			p.Release()
			s := serveStream(t, p, kind, func(s grpc.ServerStream) error {
				go recv(s)
				<-s.Context().Done()
				for _, err := range []error{context.Cause(s.Context()), s.SendHeader(nil), s.SendMsg(new(message))} {
					assertStatus(t, err, codes.Unavailable, "stopped")
				}
				return s.Context().Err()
			})(testContext(t))
			assertStatus(t, recv(s), codes.Unavailable, "stopped")
		})
	}
}

func TestStreamCancelledInLine(t *testing.T) {
	p, result := newPool(t, 1), make(chan error, 1)
	hold(t, p)
	ctx, cancel := context.WithCancel(testContext(t))
	serveStream(t, p, bidirectional, echo, func(srv any, s grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
		result <- next(srv, s)
		return nil
	})(ctx)
	untilWaiting(t, p, 1)
	cancel()
	assertStatus(t, <-result, codes.Canceled, "before the server had room")
}

func TestReceiverThatOutlivesTheHandlerKeepsNoSlot(t *testing.T) {
	p, received := newPool(t, 1), make(chan error)
	release := hold(t, p)
	s := serveStream(t, p, bidirectional, func(s grpc.ServerStream) error {
		go func() { received <- recv(s) }()
		untilWaiting(t, p, 1)
		return nil
	}, func(srv any, s grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
		assert.NoError(t, next(srv, s))
		release() // before the server cancels the context
		return <-received
	})(testContext(t))
	assert.Equal(t, io.EOF, recv(s))
	assert.NoError(t, p.Wait(testContext(t)))
}

func TestStreamPanicFreesTheSlot(t *testing.T) {
	p := newPool(t, 1)
	s := serveStream(t, p, bidirectional, func(s grpc.ServerStream) error {
		assert.NoError(t, recv(s))
		panic("boom")
	}, func(srv any, s grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
		assert.PanicsWithValue(t, "boom", func() { next(srv, s) })
		return nil
	})(testContext(t))
	assert.Equal(t, io.EOF, recv(s))
	assert.NoError(t, p.Wait(testContext(t)))
}

func TestStreamWithNoPoolHasNoLimit(t *testing.T) {
	assert.NoError(t, recv(serveStream(t, nil, bidirectional, echo)(testContext(t))))
}

func TestStreamNilChoose(t *testing.T) {
	assert.PanicsWithValue(t, "foragegrpc: StreamServerInterceptor called with a nil choose function", func() { foragegrpc.StreamServerInterceptor(nil) })
}
