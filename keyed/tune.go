package keyed

import "time"

// The names in parentheses are rows of the keyed suite.
const (
	// Few shards keep their locks in cache, and more keep submitters apart
	// (keys-100000, submitters-8).
	shardsPerP = 4
	maxShards  = 64

	// What a queue keeps for reuse, however many keys it has seen: entries in all,
	// and buckets in each shard (keys-100000), and tasks in a taskQueue's slice (keys-1).
	keptEntries = 2048
	keptBuckets = 512
	keptTasks   = 4096

	// A key that has given up its slot need not do so again until its turn is over or
	// it has run turnTasks, since that costs two goroutine switches (narrow-100).
	turnTasks = 64

	// A shard that reads the clock busyReads times within busyWindow has the queue keep
	// that reading for clockPeriod. At lower rates the timer would cost more than
	// the readings that it saves (keys-1, keys-100000).
	busyReads   = 32
	busyWindow  = time.Millisecond
	clockPeriod = time.Millisecond
)

// A cacheLinePad keeps the fields on either side out of each other's cache lines.
type cacheLinePad [128]byte
