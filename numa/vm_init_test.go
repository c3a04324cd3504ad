//go:build vmtest && linux

package numa

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// This file is process 1 of the guest that vmtest.sh boots, where node 0 has
// CPUs 0-3 and node 1 has CPUs 4-7. It runs the tests once for each scenario,
// in a new process that starts in the scenario's cpuset.

// wantEnv holds the topology that a scenario's process should discover.
const wantEnv = "FORAGE_VM_WANT"

// cgroup is where the tests run.
const cgroup = "/cgroup/tests"

// A scenario is a way to set the guest up. Those after it keep what prepare did.
type scenario struct {
	name       string
	cpus, mems string
	prepare    func() error
	run        string // the tests to run
	want       string // the topology
}

const wholeMachine = "node 0: CPUs [0-3]; node 1: CPUs [4-7]"

var scenarios = []scenario{
	{name: "whole machine", cpus: "0-7", mems: "0-1", run: ".", want: wholeMachine},
	{name: "cpuset across both nodes", cpus: "1-2,5", mems: "0-1", run: "^TestGuest",
		want: "node 0: CPUs [1-2]; node 1: CPUs [5]"},
	{name: "cpuset inside node 1", cpus: "6-7", mems: "1", run: "^TestGuest",
		want: "node 0: CPUs []; node 1: CPUs [6-7]"},
	{name: "CPU 5 offline", cpus: "0-7", mems: "0-1", run: "^TestGuestTopology",
		prepare: func() error { return writeFile(sysfsRoot+"/cpu/cpu5/online", "0") },
		want:    "node 0: CPUs [0-3]; node 1: CPUs [4,6-7]"},
	{name: "no sysfs", cpus: "0-4", mems: "0-1", run: "^TestGuestTopology|^Example",
		prepare: func() error { return unix.Unmount("/sys", 0) },
		want:    "node 0: CPUs [0-4]; no pinning"},
}

func TestMain(m *testing.M) {
	if os.Getenv(wantEnv) != "" {
		os.Exit(m.Run())
	}
	if os.Getpid() != 1 || os.Args[0] != "/init" {
		fmt.Println("the vmtest build tag is for the guest of numa/vmtest.sh")
		os.Exit(2)
	}
	if err := runScenarios(); err != nil {
		fmt.Println("vmtest: FAIL:", err)
	} else {
		fmt.Println("vmtest: every scenario passed")
	}
	_ = unix.IoctlSetInt(1, unix.TCSBRK, 1) // waits for the console to drain
	panic(unix.Reboot(unix.LINUX_REBOOT_CMD_POWER_OFF))
}

func runScenarios() error {
	if err := boot(); err != nil {
		return err
	}
	text, err := os.ReadFile("/flags")
	if err != nil {
		return err
	}
	flags := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	for _, s := range scenarios {
		fmt.Println("vmtest:", s.name)
		if failure := s.start(flags); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", s.name, failure))
		}
	}
	return err
}

// boot mounts the kernel's file systems and brings up the loopback interface.
func boot() error {
	for dir, kind := range map[string]string{"/proc": "proc", "/sys": "sysfs", "/dev": "devtmpfs", "/cgroup": "cgroup2"} {
		if err := errors.Join(os.MkdirAll(dir, 0o755), unix.Mount(kind, dir, kind, 0, "")); err != nil {
			return fmt.Errorf("mounting %s: %w", dir, err)
		}
	}
	if err := errors.Join(writeFile("/cgroup/cgroup.subtree_control", "+cpuset"), os.Mkdir(cgroup, 0o755)); err != nil {
		return err
	}

	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback)
}

// start sets the scenario up and runs its tests to their end.
func (s scenario) start(flags []string) error {
	if s.prepare != nil {
		if err := s.prepare(); err != nil {
			return err
		}
	}
	if err := errors.Join(writeFile(cgroup+"/cpuset.cpus", s.cpus), writeFile(cgroup+"/cpuset.mems", s.mems)); err != nil {
		return err
	}
	dir, err := os.Open(cgroup)
	if err != nil {
		return err
	}
	defer dir.Close()

	cmd := exec.Command("/init", append([]string{"-test.timeout=5m", "-test.run=" + s.run}, flags...)...)
	cmd.Env = []string{wantEnv + "=" + s.want}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(dir.Fd())}
	return cmd.Run()
}

func writeFile(name, text string) error { return os.WriteFile(name, []byte(text), 0) }
