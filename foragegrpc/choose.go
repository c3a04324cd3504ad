package foragegrpc

import (
	"context"
	"errors"
	"strings"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
)

const (
	healthService = "/grpc.health.v1.Health/"

	// maxName is the most bytes of a method's name that Longest reports.
	maxName = 200
)

var errZeroPool = errors.New("choose returned a Pool that NewPool did not make")

// poolFor returns the pool for a call, or nil if it has no limit. The error is a status.
func poolFor(ctx context.Context, method string, choose func(context.Context, string) *forage.Pool) (hook.Pool[*forage.Pool], error) {
	// A client whose health check is refused takes the whole server for down.
	if strings.HasPrefix(method, healthService) {
		return nil, nil
	}
	chosen := choose(ctx, method)
	pool := hook.PoolOf(chosen)
	switch {
	case chosen == nil:
		return nil, nil
	case pool == nil:
		return nil, statusOf(errZeroPool)
	case pool.Timed():
		pool = hook.PoolOf(hook.AsText(chosen, printable(method)))
	}
	return pool, nil
}

// printable makes a method's name fit for one line of a log. Behind an
// UnknownServiceHandler, the name is whatever the client sent.
func printable(method string) string {
	if len(method) > maxName {
		method = method[:maxName] + "..."
	}
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, method)
}
