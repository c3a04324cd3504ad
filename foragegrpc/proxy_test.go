package foragegrpc_test

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/forage/forage"
	"github.com/forage/forage/foragegrpc"
)

func TestUnknownUnaryCallHoldsASlotUntilItAnswers(t *testing.T) {
	p := newPool(t, 1, forage.WithTimings(true))
	var working sync.Mutex
	conn := serve(t, grpc.NewServer(grpc.StreamInterceptor(foragegrpc.StreamServerInterceptor(always(p))),
		grpc.UnknownServiceHandler(func(_ any, s grpc.ServerStream) error {
			for recv(s) == nil {
			}
			if assert.True(t, working.TryLock(), "two calls work at once") {
				if tasks := p.Longest(2); assert.Len(t, tasks, 1) {
					assert.Equal(t, "/any/?"+strings.Repeat("x", 194)+"...", tasks[0].Func)
				}
				working.Unlock()
			}
			return s.SendMsg(new(message))
		})))
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() {
			assert.NoError(t, conn.Invoke(testContext(t), "/any/\t"+strings.Repeat("x", 1000), new(message), new(message)))
		})
	}
	calls.Wait()
}

// A script is a stream without a network, whose client pauses before each message and before the end.
type script struct {
	grpc.ServerStream
	ctx    context.Context
	pauses []time.Duration
}

func (s *script) Context() context.Context { return s.ctx }
func (s *script) SendMsg(any) error        { return nil }

func (s *script) RecvMsg(any) error {
	time.Sleep(s.pauses[0])
	s.pauses = s.pauses[1:]
	if len(s.pauses) == 0 {
		return io.EOF
	}
	return nil
}

func TestWhenAnUnknownMethodHoldsASlot(t *testing.T) {
	for name, tc := range map[string]struct {
		pauses   []time.Duration
		answered bool // before the end
		slots    int
		busy     time.Duration
	}{
		"unary":            {pauses: []time.Duration{0, 0}, slots: 1, busy: time.Second},
		"late end":         {pauses: []time.Duration{0, time.Hour}, slots: 2, busy: time.Second + 10*time.Millisecond},
		"client-streaming": {pauses: []time.Duration{0, 0, time.Hour, time.Hour}, slots: 4, busy: time.Second},
		"bidirectional":    {pauses: []time.Duration{0, time.Hour, time.Hour}, answered: true, slots: 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newPool(t, 1, forage.WithTimings(true))
				info := &grpc.StreamServerInfo{IsClientStream: true, IsServerStream: true}
				require.NoError(t, foragegrpc.StreamServerInterceptor(always(p))(nil, &script{ctx: t.Context(), pauses: tc.pauses}, info,
					func(_ any, s grpc.ServerStream) error {
						for recv(s) == nil {
							if tc.answered {
								assert.NoError(t, s.SendMsg(nil))
							}
						}
						time.Sleep(time.Second) // the backend's work
						assert.NoError(t, s.SendMsg(nil))
						time.Sleep(time.Hour) // a subscription
						return nil
					}))
				assert.EqualValues(t, tc.slots, p.Stats().Completed)
				assert.Equal(t, tc.busy, p.Stats().RunTime.Sum)
			})
		})
	}
}
