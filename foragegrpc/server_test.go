package foragegrpc_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/forage/forage"
)

// hangTimeout turns a hang into a failure.
const hangTimeout = 30 * time.Second

func testContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), hangTimeout)
	t.Cleanup(cancel)
	return ctx
}

// serve runs the server on loopback, and returns a connection to it.
func serve(t *testing.T, server *grpc.Server, options ...grpc.DialOption) *grpc.ClientConn {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go server.Serve(listener)
	t.Cleanup(server.Stop)
	options = append(options, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	conn, err := grpc.NewClient("passthrough:///"+listener.Addr().String(), options...)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func always(p *forage.Pool) func(context.Context, string) *forage.Pool {
	return func(context.Context, string) *forage.Pool { return p }
}

func newPool(t *testing.T, size int, options ...forage.Option) *forage.Pool {
	p, err := forage.NewPool(size, options...)
	require.NoError(t, err)
	t.Cleanup(p.Release)
	return p
}

// hold takes a slot until release is called or the test ends.
func hold(t *testing.T, p *forage.Pool) (release func()) {
	ctx, release := context.WithCancel(t.Context())
	started := make(chan struct{})
	require.NoError(t, p.Submit(func() {
		close(started)
		<-ctx.Done()
	}))
	<-started
	return release
}

// untilWaiting polls, for the pool signals no change in its line.
func untilWaiting(t *testing.T, p *forage.Pool, n int) {
	t.Helper()
	require.Eventually(t, func() bool { return p.Waiting() == n }, hangTimeout, time.Millisecond)
}

// A refusal is a pool that gives no slot, and what its clients are told.
type refusal struct {
	pool    *forage.Pool
	code    codes.Code
	message string
}

func refusals(t *testing.T) map[string]refusal {
	full := newPool(t, 1, forage.WithNonblocking(true))
	shedding := newPool(t, 1, forage.WithShedding(time.Millisecond, time.Millisecond))
	closed := newPool(t, 1)
	hold(t, full)
	hold(t, shedding)
	closed.Release()
	return map[string]refusal{
		"full":   {full, codes.ResourceExhausted, "the server is busy"},
		"shed":   {shedding, codes.ResourceExhausted, "the server is busy"},
		"closed": {closed, codes.Unavailable, "stopped taking calls"},
		"zero":   {new(forage.Pool), codes.Internal, "NewPool"},
	}
}

func assertStatus(t *testing.T, err error, code codes.Code, message string) {
	t.Helper()
	assert.Equal(t, code, status.Code(err), "%v", err)
	assert.Contains(t, status.Convert(err).Message(), message)
}
