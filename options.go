package forage

import (
	"cmp"
	"log"
	"math"
	"os"
	"time"

	"github.com/forage/forage/internal/hook"
)

const (
	// DefaultAntsPoolSize is the size of the default pool.
	DefaultAntsPoolSize = math.MaxInt32

	// DefaultCleanIntervalTime is how long a worker may idle unless
	// [WithExpiryDuration] says otherwise.
	DefaultCleanIntervalTime = time.Second
)

// The states of a pool, as ants numbers them. IsClosed tells them apart.
const (
	OPENED = iota
	CLOSED
)

// A Logger receives the report of a panic that has no handler.
type Logger interface {
	// Printf formats its arguments as log.Printf does.
	Printf(format string, args ...any)
}

// The prefix is ants', which log filters and alerts may match.
var defaultLogger Logger = log.New(os.Stderr, "[ants]: ", log.LstdFlags|log.Lmsgprefix|log.Lmicroseconds)

// An Option configures a new pool. Options apply in order. The pool keeps opts,
// and sees later changes to its exported fields, which must not race with its use.
type Option func(opts *Options)

// Options is a pool's whole configuration. The zero value is the default.
type Options struct {
	// ExpiryDuration is how long a worker may idle. It exits between one and two
	// such periods after its last task. Zero means DefaultCleanIntervalTime.
	ExpiryDuration time.Duration

	// PreAlloc fixes the pool's size, which must then be positive: Tune is
	// ignored. Memory still follows the tasks in flight.
	PreAlloc bool

	// MaxBlockingTasks bounds the submitters that wait for room; one more gets
	// ErrPoolOverload. Zero means no bound, and less that nobody may wait.
	MaxBlockingTasks int

	// Nonblocking makes a full pool return ErrPoolOverload instead of waiting,
	// whatever MaxBlockingTasks says.
	Nonblocking bool

	// PanicHandler receives the value of a task's panic. It runs on the task's
	// goroutine, above the task's stack, after the task's slot has been freed.
	// If it is nil, the value and the stack go to the Logger.
	PanicHandler func(any)

	// Logger receives panics that have no handler. Nil means standard error.
	Logger Logger

	// DisablePurge keeps idle workers until the pool is released.
	DisablePurge bool

	backlog int
	private //lint:ignore U1000 hook.Of reaches it through its method
}

//lint:ignore U1000 the alias keeps the embedded field unexported
type private = hook.Carrier

// WithOptions replaces all earlier options, [WithBacklog] included.
func WithOptions(options Options) Option {
	return func(opts *Options) { *opts = options }
}

// WithExpiryDuration sets [Options.ExpiryDuration].
func WithExpiryDuration(expiryDuration time.Duration) Option {
	return func(opts *Options) { opts.ExpiryDuration = expiryDuration }
}

// WithPreAlloc sets [Options.PreAlloc].
func WithPreAlloc(preAlloc bool) Option {
	return func(opts *Options) { opts.PreAlloc = preAlloc }
}

// WithMaxBlockingTasks sets [Options.MaxBlockingTasks].
func WithMaxBlockingTasks(maxBlockingTasks int) Option {
	return func(opts *Options) { opts.MaxBlockingTasks = maxBlockingTasks }
}

// WithNonblocking sets [Options.Nonblocking].
func WithNonblocking(nonblocking bool) Option {
	return func(opts *Options) { opts.Nonblocking = nonblocking }
}

// WithPanicHandler sets [Options.PanicHandler].
func WithPanicHandler(panicHandler func(any)) Option {
	return func(opts *Options) { opts.PanicHandler = panicHandler }
}

// WithLogger sets [Options.Logger].
func WithLogger(logger Logger) Option {
	return func(opts *Options) { opts.Logger = logger }
}

// WithDisablePurge sets [Options.DisablePurge].
func WithDisablePurge(disable bool) Option {
	return func(opts *Options) { opts.DisablePurge = disable }
}

// WithBacklog lets n more tasks queue once size tasks are running, so that the
// pool is full at size+n. Queued tasks still run after Release. A pool of one
// runs them in order; a larger pool in no particular order. Memory follows what
// is queued, not n. An unlimited pool has no use for a backlog and ignores it.
//
// A queued task does wait for others to end, so tasks that wait for each other
// need a pool without a backlog. A negative n is [ErrInvalidBacklog].
func WithBacklog(n int) Option {
	return func(opts *Options) { opts.backlog = n }
}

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
	}
	o.ExpiryDuration, o.Logger = o.expiry(), o.logger()
	if size <= 0 {
		o.backlog = 0
	}
	return o, nil
}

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
