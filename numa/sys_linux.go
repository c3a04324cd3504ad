package numa

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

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
//
// Unless the node is static, the kernel takes it for a position among the
// cpuset's nodes, and binds b to another when those change.
func bindMemory(b []byte, node int) error {
	const bind, staticNodes = 2, 1 << 15 // MPOL_BIND, MPOL_F_STATIC_NODES
	nodes := newMask(maxNodes, node)
	_, _, errno := unix.Syscall6(unix.SYS_MBIND,
		uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), bind|staticNodes,
		uintptr(unsafe.Pointer(&nodes[0])), maxNodes+1, // the kernel reads one bit fewer than it is told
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
