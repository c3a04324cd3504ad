// Package hook lets this project's other packages set pool options that are
// not public API:
//
//	forage.NewPool(n, func(o *forage.Options) { hook.Of(o).NoAssembly = true })
package hook

// Settings are a pool's private options. The zero value is the shipped pool.
type Settings struct {
	// Enter, if set, runs first on every worker goroutine, and what it returns
	// runs last: after any panic handler, and before ReleaseTimeout can return.
	Enter func() (leave func())

	// LockedThreads says that each worker is a thread. Parking one is then costly,
	// and a worker for each task is not the cheap way to start them.
	LockedThreads bool

	// NoAssembly selects the sync/atomic deque in a build that has both.
	NoAssembly bool
}

// A Carrier is embedded in forage.Options. It adds no exported name there.
type Carrier struct{ settings *Settings }

func (c *Carrier) carried() *Settings {
	if c.settings == nil {
		c.settings = new(Settings)
	}
	return c.settings
}

// Of returns the settings inside a *forage.Options.
func Of(options interface{ carried() *Settings }) *Settings { return options.carried() }
