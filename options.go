package forage

import (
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

	backlog      int
	shedding     shedding
	priority     int
	share        *int // nil unless WithShare was given
	floor        *int // nil unless WithAdaptiveLimit was given
	timings      bool
	name         string
	callerLabels bool
	strictLimit  bool
	private      //lint:ignore U1000 hook.Of reaches it through its method
}

//lint:ignore U1000 the alias keeps the embedded field unexported
type private = hook.Carrier

// WithOptions replaces all earlier options, forage's own included. A sub-pool keeps
// its parent's shedding and timings.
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

// WithBacklog lets up to n more tasks queue whenever the pool, or one above it, is full.
// They hold no slot and no goroutine, start in the order of their arrival, and still run
// after Release. Memory follows what is queued, not n. With math.MaxInt, Submit never
// blocks, so tasks may submit to that pool without deadlock. An unlimited root pool has no
// use for a backlog and ignores it.
//
// A sub-pool does not inherit the option. But a task for which the sub has room, and the root
// has none, may take a place in the root's backlog. [WithShare] and [WithPriority] apply to
// queued tasks as they do to blocked callers.
//
// A queued task does wait for others to end, so tasks that wait for each other
// need a pool without a backlog. A negative n is [ErrInvalidBacklog].
func WithBacklog(n int) Option {
	return func(opts *Options) { opts.backlog = n }
}

// WithStrictLimit makes every item of a stream wait for a slot, so that the pool's size
// caps the sum of all streams' calls. Without it, a stream that has no slot runs one
// item at a time outside the limit. Sub-pools start with their parent's setting.
//
// A stream with no slot waits as one Submit does: it counts in Waiting, and can be
// refused or shed. Chained streams work at any size, if the pool lets each of them wait.
// But a stream that is run from a task of the same strict pool, or from another stream's
// function, can deadlock as a nested Submit can. The caller of [For] or [Join] still
// works without a slot.
func WithStrictLimit(strict bool) Option {
	return func(opts *Options) { opts.strictLimit = strict }
}

// A shedding is what WithShedding was given. The zero value is off.
type shedding struct {
	on               bool
	target, interval time.Duration
}

// WithShedding keeps an overloaded pool useful. Once none of its blocked callers has been
// served within target for a whole interval, the newest is served first, and those who have
// waited for target get [ErrPoolOverload]. Nobody is refused from a line that moves faster
// than that, even if it is never empty. When the overload is over, order returns.
//
// Pass zeros unless callers must be refused by a certain time. A time that is given stays
// as given, and a zero follows how long calls take, which the pool learns while it is full.
// The interval is then four calls long, and at least 100 ms. The target is half a call on
// up to 16 slots, a quarter on 64 and an eighth on 256, and at least 5 ms; the newest goes
// first after two such targets, or 100 ms if that is longer. A sub-pool also allows for the
// calls of the pools above it. Until a blocked caller has been served, the pool cannot tell
// slow calls from hung ones: it refuses one caller after 100 ms, and waits four times as long
// before each further refusal, up to 16 s, while at most four callers wait for each slot.
//
// Only blocked callers are shed, never an accepted task. So a backlog is waited
// out in full, and shedding begins behind it: keep it short, or have none.
func WithShedding(target, interval time.Duration) Option {
	return func(opts *Options) { opts.shedding = shedding{true, target, interval} }
}

// WithAdaptiveLimit makes the pool's size a ceiling. The limit starts there, and is lowered,
// as far as floor, only on evidence that this helps: fewer calls time out or are refused,
// or they run faster and as many are answered. Callers then wait in the pool, where shedding
// and shares apply, and not in the backend that its tasks call. Use it with [WithShedding],
// and give each backend a pool or a sub-pool of its own.
//
// A call of Do or [Async] has timed out if it ends with its context done, so that context
// should cover the work and not only the wait; for the latter, see [Pool.Acquire]. A call
// that is abandoned sooner than an answer usually takes is ignored. [Pool.Call] also reports
// a backend's refusals. Calls that stay open far longer than the rest count only against
// the size. Tasks that wait for each other need a floor that holds them all.
//
// Cap and Tune mean the ceiling, which wins if Tune puts it below floor. [Stats].Limit is
// the limit now, with the long-lived calls included. An idle pool holds no timer.
//
// The tasks of a sub-pool count toward its parent's limit, and it has none of its own
// unless it is given this option too. Each task costs an allocation or two. It is an error
// if floor is below 1 or above the size, or if the pool is unlimited.
func WithAdaptiveLimit(floor int) Option {
	return func(opts *Options) { opts.floor = &floor }
}

// WithPriority ranks a sub-pool among those of its parent, whose own callers have
// the default, 0. A freed slot goes to the highest that is waiting, and equals
// share. It is strict: a lower one starves for as long as a higher one waits.
func WithPriority(n int) Option {
	return func(opts *Options) { opts.priority = n }
}

// WithShare gives a sub-pool a weight among those of its parent that have the same
// priority. The default is 1, which is also that of the parent's own callers. While
// the parent is full, the subs that are waiting get slot time in proportion to their
// weights, however long their tasks are. What one does not use goes to the others, and
// earns it nothing for later. No task is interrupted, so shares hold over several times
// the longest task. A weight below 1 or above 1,000,000 is an error.
func WithShare(weight int) Option {
	return func(opts *Options) { opts.share = &weight }
}

// WithTimings makes the pool time how long each task waits and runs, for [Stats]
// and [Pool.Longest]. Its sub-pools then do too, always. Every run is timed. So is every
// wait, at the cost of an allocation, except that a [Pool] with room that is busy
// with tasks of a few microseconds estimates theirs from a random one in 32.
func WithTimings(on bool) Option {
	return func(opts *Options) { opts.timings = on }
}

// WithName names the pool in [Stats] and in the log of a panic, and gives its
// workers the profiler label forage.pool. A worker has a sub-pool's name while it
// runs one of that sub-pool's tasks. A task that runs under its caller's labels has this
// one too: in [Pool.Do], with [WithCallerLabels], or from an errgroup. Under -tags purego
// a caller of Do keeps only its own.
func WithName(name string) Option {
	return func(opts *Options) { opts.name = name }
}

// WithCallerLabels runs each task under the runtime/pprof labels of the goroutine
// that submitted it, beside the pool's name. That costs an allocation for each
// task. It does nothing under -tags purego, where labels cannot be read.
func WithCallerLabels(on bool) Option {
	return func(opts *Options) { opts.callerLabels = on }
}
