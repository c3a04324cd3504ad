//go:build race

package prim

// Race reports whether this build has the race detector.
const Race = true
