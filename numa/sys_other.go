//go:build !linux

package numa

import (
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/forage/forage"
)

func discover() (*Topology, error) {
	cpus := make([]int, runtime.NumCPU())
	for i := range cpus {
		cpus[i] = i
	}
	return singleNode(cpus), nil
}

func mapMemory(size int) ([]byte, error) { return make([]byte, size), nil }
func unmapMemory([]byte) error           { return nil }

// Only a topology that pins calls the rest, and there is none here.

func getcpu() (cpu, node int, err error) { return 0, 0, errors.ErrUnsupported }
func bindMemory([]byte, int) error       { return errors.ErrUnsupported }
func pinCaller([]int) (func(), error)    { return nil, errors.ErrUnsupported }
func (*guard) enter() (leave func())     { panic(errors.ErrUnsupported) }
func (*guard) run(func())                { panic(errors.ErrUnsupported) }

// A guard has no pin to keep here, and so never finds fault.
type guard struct {
	node     Node
	logger   forage.Logger
	unpinned atomic.Uint64
}

func (*guard) check() error { return nil }
