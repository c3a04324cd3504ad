package foragegrpc_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	testpb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"

	"github.com/forage/forage"
	"github.com/forage/forage/foragegrpc"
)

const unaryMethod = "/grpc.testing.TestService/UnaryCall"

// serveUnary returns a function that calls a method behind the interceptors, and has it
// answer with the given code.
func serveUnary(t *testing.T, chain ...grpc.UnaryServerInterceptor) (call func(context.Context, codes.Code) error) {
	server := grpc.NewServer(grpc.ChainUnaryInterceptor(chain...))
	testpb.RegisterTestServiceServer(server, service{})
	client := testpb.NewTestServiceClient(serve(t, server))
	return func(ctx context.Context, code codes.Code) error {
		resp, err := client.UnaryCall(ctx, &testpb.SimpleRequest{ResponseStatus: &testpb.EchoStatus{Code: int32(code)}})
		if err == nil {
			assert.Equal(t, "served", resp.Hostname)
		}
		return err
	}
}

// before returns an interceptor that calls f and then the handler.
func before(f func()) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		f()
		return handler(ctx, req)
	}
}

func TestUnaryHoldsASlotUnderItsMethodsName(t *testing.T) {
	root := newPool(t, 2, forage.WithTimings(true))
	sub, err := root.Sub(1)
	require.NoError(t, err)
	for _, p := range []*forage.Pool{root, sub} {
		call := serveUnary(t, foragegrpc.UnaryServerInterceptor(always(p)), before(func() {
			if tasks := root.Longest(2); assert.Len(t, tasks, 1) {
				assert.Equal(t, forage.RunningTask{Func: unaryMethod, Age: tasks[0].Age}, tasks[0])
			}
		}))
		assert.NoError(t, call(testContext(t), codes.OK))
		assertStatus(t, call(testContext(t), codes.NotFound), codes.NotFound, "as asked")
	}
	assert.EqualValues(t, 4, root.Stats().Completed)
}

func TestUnaryWaitsItsTurn(t *testing.T) {
	p := newPool(t, 1)
	call := serveUnary(t, foragegrpc.UnaryServerInterceptor(always(p)))
	release, result := hold(t, p), make(chan error, 1)
	go func() { result <- call(testContext(t), codes.OK) }()
	untilWaiting(t, p, 1)
	release()
	assert.NoError(t, <-result)
}

func TestUnaryRefusals(t *testing.T) {
	for name, want := range refusals(t) {
		t.Run(name, func(t *testing.T) {
			call := serveUnary(t, foragegrpc.UnaryServerInterceptor(always(want.pool)), before(func() { t.Error("served") }))
			assertStatus(t, call(testContext(t), codes.OK), want.code, want.message)
		})
	}
}

// A client that cancels makes up its own status, so the test takes the server's.
func TestUnaryCancelledInLine(t *testing.T) {
	p, result := newPool(t, 1), make(chan error, 1)
	call := serveUnary(t, func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		resp, err := handler(ctx, req)
		result <- err
		return resp, err
	}, foragegrpc.UnaryServerInterceptor(always(p)))
	hold(t, p)
	ctx, cancel := context.WithCancel(testContext(t))
	go call(ctx, codes.OK)
	untilWaiting(t, p, 1)
	cancel()
	assertStatus(t, <-result, codes.Canceled, "before the server had room")
	assert.Zero(t, p.Waiting())
}

func TestUnaryDeadlineInLine(t *testing.T) {
	p := newPool(t, 1)
	call := serveUnary(t, func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		return handler(ctx, req)
	}, foragegrpc.UnaryServerInterceptor(always(p)))
	hold(t, p)
	assertStatus(t, call(testContext(t), codes.OK), codes.DeadlineExceeded, "before the server had room")
}

func TestUnaryChoosesForEachCall(t *testing.T) {
	pools := map[string]*forage.Pool{"open": newPool(t, 1), "closed": newPool(t, 1)}
	pools["closed"].Release()
	call := serveUnary(t, foragegrpc.UnaryServerInterceptor(func(ctx context.Context, method string) *forage.Pool {
		assert.Equal(t, unaryMethod, method)
		return pools[metadata.ValueFromIncomingContext(ctx, "tenant")[0]]
	}))
	as := func(tenant string) error {
		return call(metadata.AppendToOutgoingContext(testContext(t), "tenant", tenant), codes.OK)
	}
	assert.NoError(t, as("open"))
	assertStatus(t, as("closed"), codes.Unavailable, "stopped")
	assert.NoError(t, as("unlimited"))
	assert.EqualValues(t, 1, pools["open"].Stats().Completed)
}

func TestUnaryPanicFreesTheSlot(t *testing.T) {
	p := newPool(t, 1, forage.WithNonblocking(true))
	intercept := foragegrpc.UnaryServerInterceptor(always(p))
	assert.PanicsWithValue(t, "boom", func() {
		intercept(t.Context(), nil, new(grpc.UnaryServerInfo), func(context.Context, any) (any, error) { panic("boom") })
	})
	assert.NoError(t, serveUnary(t, intercept)(testContext(t), codes.OK))
}

func TestUnaryNilChoose(t *testing.T) {
	assert.PanicsWithValue(t, "foragegrpc: UnaryServerInterceptor called with a nil choose function", func() { foragegrpc.UnaryServerInterceptor(nil) })
}
