package foragegrpc_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/forage/forage"
	"github.com/forage/forage/foragegrpc"
)

// A backend takes 5 calls at once and fails the rest, and 20 clients keep asking it.
func TestAdaptiveLimitHearsOfOverload(t *testing.T) {
	for name, call := range map[string]func(context.Context, *forage.Pool, func() error){
		"unary": func(ctx context.Context, p *forage.Pool, work func() error) {
			foragegrpc.UnaryServerInterceptor(always(p))(ctx, nil, new(grpc.UnaryServerInfo), func(context.Context, any) (any, error) { return nil, work() })
		},
		"stream": func(ctx context.Context, p *forage.Pool, work func() error) {
			stream, info := &script{ctx: ctx, pauses: make([]time.Duration, 2)}, &grpc.StreamServerInfo{IsServerStream: true}
			foragegrpc.StreamServerInterceptor(always(p))(nil, stream, info, func(_ any, s grpc.ServerStream) error {
				assert.NoError(t, recv(s))
				return work()
			})
		},
	} {
		for code, lowers := range map[codes.Code]bool{codes.ResourceExhausted: true, codes.NotFound: false} {
			t.Run(name+"/"+code.String(), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					var working, good, bad atomic.Int64
					work := func() error {
						if working.Add(1) > 5 {
							working.Add(-1)
							time.Sleep(50 * time.Millisecond)
							bad.Add(1)
							return status.Error(code, "")
						}
						time.Sleep(50 * time.Millisecond)
						working.Add(-1)
						good.Add(1)
						return nil
					}
					p, end := newPool(t, 64, forage.WithAdaptiveLimit(1)), time.Now().Add(20*time.Second)
					var clients sync.WaitGroup
					for i := range 20 {
						clients.Go(func() {
							for time.Sleep(time.Duration(i) * time.Millisecond); time.Now().Before(end); {
								call(t.Context(), p, work)
							}
						})
					}
					clients.Wait()
					assert.Equal(t, lowers, bad.Load() < good.Load(), "%d good, %d bad", good.Load(), bad.Load())
				})
			})
		}
	}
}
