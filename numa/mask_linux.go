package numa

import (
	"math"
	"math/bits"
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A mask is a set of CPUs as the kernel takes it. All are maskBits() wide.
//
// unix.CPUSet stops at 1,024 CPUs, and unix.CPUSetDynamic would force a recent
// x/sys on every user of this module.
type mask []uint

// self stands for the calling thread in the affinity calls.
const self = 0

// maskBits is a width that holds every CPU that the kernel could bring online.
var maskBits = sync.OnceValue(func() int {
	return findMaskBits(func(m mask) error { return affinityCall(unix.SYS_SCHED_GETAFFINITY, self, m) })
})

// findMaskBits widens a mask until get stops refusing it as too narrow.
func findMaskBits(get func(mask) error) int {
	n := 1024
	for n < maxCPUs && get(newMask(n)) == unix.EINVAL {
		n *= 2
	}
	return n
}

// everyCPU asks for no restriction: the kernel cuts it down to the cpuset.
var everyCPU = sync.OnceValue(func() mask {
	return slices.Repeat(mask{math.MaxUint}, maskBits()/bits.UintSize)
})

// newMask returns a mask of width bits that holds those of members that fit.
func newMask(width int, members ...int) mask {
	m := make(mask, width/bits.UintSize)
	for _, i := range members {
		if 0 <= i && i < width {
			m[i/bits.UintSize] |= 1 << (i % bits.UintSize)
		}
	}
	return m
}

func maskOf(cpus []int) mask { return newMask(maskBits(), cpus...) }

func cpusOf(m mask) (cpus []int) {
	for i, word := range m {
		for ; word != 0; word &= word - 1 {
			cpus = append(cpus, i*bits.UintSize+bits.TrailingZeros(word))
		}
	}
	return cpus
}

func getAffinity(thread int, into mask) error {
	return os.NewSyscallError("sched_getaffinity", affinityCall(unix.SYS_SCHED_GETAFFINITY, thread, into))
}

func setAffinity(thread int, to mask) error {
	return os.NewSyscallError("sched_setaffinity", affinityCall(unix.SYS_SCHED_SETAFFINITY, thread, to))
}

func affinityCall(trap uintptr, thread int, m mask) error {
	_, _, errno := unix.RawSyscall(trap, uintptr(thread), uintptr(len(m)*bits.UintSize/8), uintptr(unsafe.Pointer(&m[0])))
	if errno != 0 {
		return errno
	}
	return nil
}
