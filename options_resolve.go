package forage

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// resolve applies options, checks them against size and fills in the defaults.
// As in ants, the pool goes on reading the very Options that they were given.
func resolve(size int, options []Option) (*Options, error) {
	o := new(Options)
	for _, option := range options {
		option(o)
	}
	switch {
	case o.ExpiryDuration < 0 && !o.DisablePurge:
		return nil, ErrInvalidPoolExpiry
	case o.PreAlloc && size <= 0:
		return nil, ErrInvalidPreAllocSize
	case o.backlog < 0:
		return nil, ErrInvalidBacklog
	case o.priority != 0:
		return nil, errors.New("forage: WithPriority is for a sub-pool; see Pool.Sub")
	case o.shedding.target < 0 || o.shedding.interval < 0:
		return nil, errNegativeShedding
	}
	o.ExpiryDuration, o.Logger = o.expiry(), o.logger()
	if size <= 0 {
		o.backlog = 0
	}
	return o, nil
}

var errNegativeShedding = errors.New("forage: WithShedding was given a negative duration")

// resolveSub is resolve for a sub-pool of a pool with the given options.
func resolveSub(parent *Options, options []Option) (*Options, error) {
	o := &Options{
		MaxBlockingTasks: parent.MaxBlockingTasks, Nonblocking: parent.Nonblocking,
		PanicHandler: parent.PanicHandler, Logger: parent.Logger,
		name: parent.name, callerLabels: parent.callerLabels,
	}
	for _, option := range options {
		option(o)
	}
	o.shedding, o.timings = cmp.Or(o.shedding, parent.shedding), o.timings || parent.timings
	var foreign string
	switch {
	case o.ExpiryDuration != 0:
		foreign = "WithExpiryDuration"
	case o.PreAlloc:
		foreign = "WithPreAlloc"
	case o.DisablePurge:
		foreign = "WithDisablePurge"
	case o.backlog != 0:
		foreign = "WithBacklog"
	case o.shedding.target < 0 || o.shedding.interval < 0:
		return nil, errNegativeShedding
	default:
		return o, nil
	}
	return nil, fmt.Errorf("forage: %s is not for a sub-pool, which uses its parent's workers and queues", foreign)
}

// seals reports whether a pool's tasks need envelopes.
func (o *Options) seals() bool { return o.timings || o.callerLabels }

// letsWait reports whether a submitter may wait where so many do already.
func (o *Options) letsWait(waiting int64) bool {
	return !o.Nonblocking && (o.MaxBlockingTasks == 0 || waiting < int64(o.MaxBlockingTasks))
}

// expiry and logger put the defaults back, which a later change may have removed.

func (o *Options) expiry() time.Duration {
	return cmp.Or(max(o.ExpiryDuration, 0), DefaultCleanIntervalTime)
}

func (o *Options) logger() Logger {
	if o.Logger == nil {
		return defaultLogger
	}
	return o.Logger
}
