package forage

import (
	"context"
	"sync"
	"time"
)

// defaultPool serves the package-level functions and nothing else: libraries
// release it in init.
var defaultPool = sync.OnceValue(func() *Pool {
	p, _ := NewPool(DefaultAntsPoolSize) // Only options can be wrong.
	return p
})

// Submit calls [Pool.Submit] on the default pool.
func Submit(task func()) error { return defaultPool().Submit(task) }

// Running calls [Pool.Running] on the default pool.
func Running() int { return defaultPool().Running() }

// Cap calls [Pool.Cap] on the default pool.
func Cap() int { return defaultPool().Cap() }

// Free calls [Pool.Free] on the default pool.
func Free() int { return defaultPool().Free() }

// Release calls [Pool.Release] on the default pool.
func Release() { defaultPool().Release() }

// ReleaseTimeout calls [Pool.ReleaseTimeout] on the default pool.
func ReleaseTimeout(timeout time.Duration) error { return defaultPool().ReleaseTimeout(timeout) }

// ReleaseContext calls [Pool.ReleaseContext] on the default pool.
func ReleaseContext(ctx context.Context) error { return defaultPool().ReleaseContext(ctx) }

// Reboot calls [Pool.Reboot] on the default pool.
func Reboot() { defaultPool().Reboot() }
