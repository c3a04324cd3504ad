package foragegrpc

import (
	"context"

	"google.golang.org/grpc"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
)

// UnaryServerInterceptor returns an interceptor that calls the handler while holding a
// slot. If the call gets none, the handler is not called. A panic frees the slot and
// goes on to the interceptors outside.
//
// choose is given each call's context and full method name, from many goroutines at
// once, and returns its pool. A call for which it returns nil has no limit. It is not
// asked about health checks. UnaryServerInterceptor panics if choose is nil.
func UnaryServerInterceptor(choose func(ctx context.Context, method string) *forage.Pool) grpc.UnaryServerInterceptor {
	if choose == nil {
		panic("foragegrpc: UnaryServerInterceptor called with a nil choose function")
	}
	return func(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (resp any, err error) {
		pool, err := poolFor(ctx, info.FullMethod, choose)
		if err != nil {
			return nil, err
		}
		if pool == nil {
			return handler(ctx, req)
		}
		refused := pool.Do(ctx, func(outcome hook.Outcome) {
			resp, err = handler(ctx, req)
			if overloaded(ctx, err) {
				outcome.Overloaded()
			}
		})
		if refused != nil {
			return nil, statusOf(refused)
		}
		return resp, err
	}
}
