package numa

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// sysfsRoot is where Linux describes its nodes and CPUs.
const sysfsRoot = "/sys/devices/system"

// readTopology builds the topology from sys, a view of sysfsRoot, keeping only
// the allowed CPUs, which are in increasing order.
func readTopology(sys fs.FS, allowed []int) (*Topology, error) {
	ids, err := readList(sys, "node/online", maxNodes)
	if errors.Is(err, fs.ErrNotExist) {
		return singleNode(allowed), nil
	} else if err != nil {
		return nil, err
	}

	// On some architectures a node goes on listing its offline CPUs.
	if online, err := readList(sys, "cpu/online", maxCPUs); err == nil {
		if allowed = within(allowed, online); len(allowed) == 0 {
			return nil, fileError("cpu/online", errors.New("lists no CPU that this process may use"))
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	t := &Topology{nodeOf: make(map[int]int), pinning: true}
	for _, id := range ids {
		if err := t.readNode(sys, id, len(ids), allowed); err != nil {
			return nil, err
		}
	}
	if len(t.nodeOf) == 0 {
		return nil, fileError("node/online", errors.New("lists no node with a CPU that this process may use"))
	}
	return t, nil
}

// readNode appends node id, one of count online nodes.
func (t *Topology) readNode(sys fs.FS, id, count int, allowed []int) error {
	name := fmt.Sprintf("node/node%d/cpulist", id)
	cpus, err := readList(sys, name, maxCPUs)
	if err != nil {
		return err
	}
	cpus = within(cpus, allowed)
	for _, cpu := range cpus {
		// Emulated nodes (numa=fake) share CPUs. The first stands for them all.
		if _, shared := t.nodeOf[cpu]; !shared {
			t.nodeOf[cpu] = id
		}
	}

	// The row has one column for each online node, whatever their ids.
	name = fmt.Sprintf("node/node%d/distance", id)
	text, err := readFile(sys, name)
	if err != nil {
		return err
	}
	row, err := parseNumbers(strings.Fields(strings.Trim(text, padding)))
	if err != nil {
		return fileError(name, err)
	}
	if len(row) != count {
		return fileError(name, fmt.Errorf("%d distances for %d nodes", len(row), count))
	}

	t.nodes = append(t.nodes, Node{ID: id, CPUs: cpus})
	t.distances = append(t.distances, row)
	return nil
}

func readList(sys fs.FS, name string, limit int) ([]int, error) {
	text, err := readFile(sys, name)
	if err != nil {
		return nil, err
	}
	ids, err := parseList(text, limit)
	if err != nil {
		return nil, fileError(name, err)
	}
	return ids, nil
}

func readFile(sys fs.FS, name string) (string, error) {
	f, err := sys.Open(name)
	if err != nil {
		return "", fileError(name, err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return "", fileError(name, err)
	}
	if len(data) > maxFileSize {
		return "", fileError(name, fmt.Errorf("longer than %d bytes", maxFileSize))
	}
	return string(data), nil
}

// fileError blames the file called name for err.
func fileError(name string, err error) error {
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		err = pathErr.Err // its path is relative to sysfsRoot
	}
	return fmt.Errorf("numa: %s/%s: %w", sysfsRoot, name, err)
}
