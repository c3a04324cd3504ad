package forage

import "testing"

// A path is one implementation of the index operations.
type path struct {
	name string
	asm  bool
	use  func() (restore func()) // selects it among the assembly's variants, if any
}

// paths lists every path that this build can run on this CPU, generic first.
func paths() []path {
	return append([]path{{name: "generic"}}, asmPaths()...)
}

// choose makes deques with p.asm take this path until tb ends.
func (p path) choose(tb testing.TB) {
	if p.use != nil {
		tb.Cleanup(p.use())
	}
}

func eachPath(t *testing.T, test func(t *testing.T, p path)) {
	for _, p := range paths() {
		t.Run(p.name, func(t *testing.T) {
			p.choose(t)
			test(t, p)
		})
	}
}

// openDeque returns an empty, open deque with permits to spend.
func openDeque[T any](p path, permits int64) *deque[T] {
	d := new(deque[T])
	d.init(p.asm)
	d.grant(permits)
	return d
}
