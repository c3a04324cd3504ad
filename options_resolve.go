package forage

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/forage/forage/internal/admit"
)

// resolve applies options, checks them against size and fills in the defaults.
// As in ants, the pool goes on reading the very Options that they were given.
func resolve(size int, options []Option) (*Options, error) {
	o := new(Options)
	if err := o.apply(options); err != nil {
		return nil, err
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
	case o.share != nil:
		return nil, errors.New("forage: WithShare is for a sub-pool; see Pool.Sub")
	case o.shedding.target < 0 || o.shedding.interval < 0:
		return nil, errNegativeShedding
	}
	o.ExpiryDuration, o.Logger = o.expiry(), o.logger()
	if size <= 0 {
		o.backlog = 0
	}
	return o, o.checkFloor(size)
}

// checkFloor checks what WithAdaptiveLimit was given against the pool's size.
func (o *Options) checkFloor(size int) error {
	switch {
	case o.floor == nil:
	case size <= 0:
		return fmt.Errorf("forage: WithAdaptiveLimit needs a size for its ceiling, but the size is %d", size)
	case *o.floor < 1 || *o.floor > size:
		return fmt.Errorf("forage: WithAdaptiveLimit was given %d, but a floor is from 1 to the size, %d", *o.floor, size)
	}
	return nil
}

// apply applies options in order.
func (o *Options) apply(options []Option) error {
	for i, option := range options {
		if option == nil {
			return fmt.Errorf("forage: option %d of %d is nil", i+1, len(options))
		}
		option(o)
	}
	return nil
}

// maxShare keeps the sum of the weights of any number of sub-pools far from overflow.
const maxShare = 1_000_000

var errNegativeShedding = errors.New("forage: WithShedding was given a negative duration")

// resolveSub is resolve for a sub-pool of a pool with the given options.
func resolveSub(parent *Options, size int, options []Option) (*Options, error) {
	o := &Options{
		MaxBlockingTasks: parent.MaxBlockingTasks, Nonblocking: parent.Nonblocking,
		PanicHandler: parent.PanicHandler, Logger: parent.Logger,
		name: parent.name, callerLabels: parent.callerLabels, strictLimit: parent.strictLimit,
	}
	if err := o.apply(options); err != nil {
		return nil, err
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
	case o.backlog < 0:
		return nil, ErrInvalidBacklog
	case o.shedding.target < 0 || o.shedding.interval < 0:
		return nil, errNegativeShedding
	case o.weight() < 1 || o.weight() > maxShare:
		return nil, fmt.Errorf("forage: WithShare was given %d, but a weight is from 1 to %d", o.weight(), maxShare)
	default:
		return o, o.checkFloor(size)
	}
	return nil, fmt.Errorf("forage: %s is not for a sub-pool, which uses its parent's workers", foreign)
}

// weight returns what WithShare was given, or the default.
func (o *Options) weight() int {
	if o.share == nil {
		return 1
	}
	return *o.share
}

// admission returns the options that concern the gate.
func (o *Options) admission() admit.Config {
	c := admit.Config{
		LetsWait: o.letsWait, Backlog: o.backlog, Priority: o.priority, Weight: o.weight(),
		Sheds: o.shedding.on, Target: o.shedding.target, Interval: o.shedding.interval,
	}
	if o.floor != nil {
		c.Floor = *o.floor
	}
	return c
}

// wrapsTasks reports whether a pool's tasks must be wrapped.
func (o *Options) wrapsTasks() bool { return o.timings || o.callerLabels || o.floor != nil }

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
