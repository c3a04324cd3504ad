package format

import (
	"fmt"
	"strings"
)

// A Block is the generated text between two markers of a page:
//
//	<!-- bench:NAME -->
//	<!-- /bench:NAME -->
type Block struct{ Name, Text string }

// Splice returns page with the blocks' text in place of what their markers
// held. Each pair of markers must be there exactly once, and hold no other.
func Splice(page string, blocks []Block) (string, error) {
	for _, b := range blocks {
		begin, end := "<!-- bench:"+b.Name+" -->", "<!-- /bench:"+b.Name+" -->"
		before, rest, _ := strings.Cut(page, begin)
		old, after, found := strings.Cut(rest, end)
		if !found || strings.Count(page, begin) != 1 || strings.Count(page, end) != 1 {
			return "", fmt.Errorf("want one %s followed by one %s", begin, end)
		}
		if strings.Contains(old, "<!-- bench:") || strings.Contains(old, "<!-- /bench:") {
			return "", fmt.Errorf("another marker lies between %s and %s", begin, end)
		}
		page = before + begin + "\n" + b.Text + end + after
	}
	return page, nil
}
