package numa

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Limits on what sysfs may say. Linux allows 8,192 CPUs and 1,024 nodes.
const (
	maxCPUs     = 1 << 15
	maxNodes    = 1 << 10
	maxFileSize = 64 << 10
)

// padding may surround a file's text. Some kernels end a list with a NUL.
const padding = " \t\r\n\x00"

// parseList reads a set of ids below limit in the kernel's list format, such as
// "0-3,8,16-31:2/4", and returns them in increasing order, each once.
func parseList(text string, limit int) ([]int, error) {
	text = strings.Trim(text, padding)
	if text == "" {
		return nil, nil
	}
	member := make([]bool, limit)
	for field := range strings.SplitSeq(text, ",") {
		s, err := parseSpan(strings.TrimSpace(field), limit)
		if err != nil {
			return nil, fmt.Errorf("list item %.40q: %w", field, err)
		}
		for id := s.first; id <= s.last; id++ {
			if (id-s.first)%s.group < s.used {
				member[id] = true
			}
		}
	}
	var ids []int
	for id, in := range member {
		if in {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// A span is one item of a list: of the ids from first to last, taken in groups,
// the leading used of each group.
type span struct{ first, last, used, group int }

// parseSpan reads "first", "first-last" or "first-last:used/group".
func parseSpan(text string, limit int) (span, error) {
	bounds, pattern, patterned := strings.Cut(text, ":")
	first, last, ranged := strings.Cut(bounds, "-")
	if !ranged {
		last = first
	}
	used, group := "1", "1"
	if patterned {
		used, group, _ = strings.Cut(pattern, "/")
	}
	n, err := parseNumbers([]string{first, last, used, group})
	if err != nil {
		return span{}, err
	}
	s := span{n[0], n[1], n[2], n[3]}
	switch {
	case s.first > s.last:
		return span{}, fmt.Errorf("%d is above %d", s.first, s.last)
	case s.last >= limit:
		return span{}, fmt.Errorf("%d is above the limit of %d", s.last, limit-1)
	case patterned && (!ranged || s.group == 0 || s.used > s.group):
		return span{}, fmt.Errorf("%.40q is not a pattern for a range", pattern)
	}
	return s, nil
}

// parseNumbers reads unsigned decimal numbers that fit any int.
func parseNumbers(fields []string) ([]int, error) {
	numbers := make([]int, len(fields))
	for i, field := range fields {
		n, err := strconv.ParseUint(field, 10, 31)
		if err != nil {
			return nil, fmt.Errorf("%.40q is not a number from 0 to 2147483647", field)
		}
		numbers[i] = int(n)
	}
	return numbers, nil
}

// formatList writes increasing ids in the list format.
func formatList(ids []int) string {
	var items []string
	for len(ids) > 0 {
		n := 1
		for n < len(ids) && ids[n] == ids[n-1]+1 {
			n++
		}
		item := strconv.Itoa(ids[0])
		if n > 1 {
			item += "-" + strconv.Itoa(ids[n-1])
		}
		items, ids = append(items, item), ids[n:]
	}
	return strings.Join(items, ",")
}

// contains reports whether id is among the increasing ids.
func contains(ids []int, id int) bool {
	_, found := slices.BinarySearch(ids, id)
	return found
}

// within returns the ids that are among the increasing others.
func within(ids, others []int) []int {
	return slices.DeleteFunc(slices.Clone(ids), func(id int) bool { return !contains(others, id) })
}
