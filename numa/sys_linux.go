package numa

import (
	"errors"
	"fmt"
	"math/bits"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A mask is a set of CPUs as the kernel takes it. All are maskBits() wide.
type mask = unix.CPUSetDynamic

// self stands for the calling thread in the affinity calls.
const self = 0

// maskBits is a width that holds every CPU that the kernel could bring online.
var maskBits = sync.OnceValue(func() int {
	return findMaskBits(func(m mask) error { return unix.SchedGetaffinityDynamic(self, m) })
})

// findMaskBits widens a mask until get stops refusing it as too narrow.
func findMaskBits(get func(mask) error) int {
	n := 1024
	for n < maxCPUs && get(unix.NewCPUSet(n)) == unix.EINVAL {
		n *= 2
	}
	return n
}

// everyCPU asks for no restriction: the kernel cuts it down to the cpuset.
var everyCPU = sync.OnceValue(func() mask {
	m := maskOf(nil)
	m.Fill()
	return m
})

func maskOf(cpus []int) mask {
	m := unix.NewCPUSet(maskBits())
	for _, cpu := range cpus {
		m.Set(cpu)
	}
	return m
}

func cpusOf(m mask) []int {
	cpus := make([]int, 0, m.Count())
	for cpu := 0; len(cpus) < cap(cpus); cpu++ {
		if m.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

func getAffinity(thread int, into mask) error {
	return os.NewSyscallError("sched_getaffinity", unix.SchedGetaffinityDynamic(thread, into))
}

func setAffinity(thread int, to mask) error {
	return os.NewSyscallError("sched_setaffinity", unix.SchedSetaffinityDynamic(thread, to))
}

func discover() (*Topology, error) {
	allowed, err := processCPUs()
	if err != nil {
		return nil, fmt.Errorf("numa: %w", err)
	}
	return readTopology(os.DirFS(sysfsRoot), allowed)
}

// processCPUs returns the CPUs that this process may use. Affinity belongs to
// threads, and both the caller's and the main one may be pinned. The thread
// that a new goroutine starts on is not.
func processCPUs() ([]int, error) {
	m, done := maskOf(nil), make(chan error)
	go func() { done <- getAffinity(self, m) }()
	if err := <-done; err != nil {
		return nil, err
	}
	return cpusOf(m), nil
}

// getcpu returns the CPU and the node on which the calling thread is running.
func getcpu() (cpu, node int, err error) {
	var c, n uint32
	_, _, errno := unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&c)), uintptr(unsafe.Pointer(&n)), 0)
	if errno != 0 {
		return 0, 0, os.NewSyscallError("getcpu", errno)
	}
	return int(c), int(n), nil
}

func mapMemory(size int) ([]byte, error) {
	b, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	return b, os.NewSyscallError("mmap", err)
}

func unmapMemory(b []byte) error { return os.NewSyscallError("munmap", unix.Munmap(b)) }

// bindMemory makes the untouched mapping b take its pages from node alone.
func bindMemory(b []byte, node int) error {
	var nodes [maxNodes / bits.UintSize]uint
	nodes[node/bits.UintSize] = 1 << (node % bits.UintSize)
	_, _, errno := unix.Syscall6(unix.SYS_MBIND,
		uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), unix.MPOL_BIND,
		uintptr(unsafe.Pointer(&nodes)), maxNodes+1, // the kernel reads one bit fewer than it is told
		0)
	switch errno {
	case 0:
		return nil
	case unix.EINVAL:
		return fmt.Errorf("it has no memory that this process may use: mbind: %w", errno)
	case unix.EPERM, unix.ENOSYS: // a sandbox's filter, or an emulator
		return fmt.Errorf("mbind: %w: %w", errno, errors.ErrUnsupported)
	}
	return os.NewSyscallError("mbind", errno)
}
