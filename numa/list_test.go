package numa

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var goodLists = map[string][]int{
	"":               nil,
	"\n":             nil,
	"0\n":            {0},
	"0-3\n\x00":      {0, 1, 2, 3},
	"0,2,4":          {0, 2, 4},
	"0-1,8-9,12":     {0, 1, 8, 9, 12},
	"5-5":            {5},
	"9, 1-3,2-4":     {1, 2, 3, 4, 9},
	"007":            {7},
	"1-10:2/4":       {1, 2, 5, 6, 9, 10},
	"0-7:0/4":        nil,
	"1023-1025,8191": {1023, 1024, 1025, 8191},
	"32767":          {32767},
}

// badLists maps each to a part of its error.
var badLists = map[string]string{
	"x":                      `"x" is not a number`,
	"-1":                     `"" is not a number`,
	"+1":                     `"+1" is not a number`,
	"1-":                     `"" is not a number`,
	"1,,2":                   `item ""`,
	"1,":                     `item ""`,
	"1 2":                    `"1 2" is not a number`,
	"1-2-3":                  `"2-3" is not a number`,
	"0x10":                   `"0x10" is not a number`,
	"3-1":                    "3 is above 1",
	"32768":                  "above the limit of 32767",
	"0-2147483647":           "above the limit",
	"0-99999999999999999999": "is not a number",
	"0-7:2":                  `"" is not a number`,
	"0-7:0/0":                "not a pattern",
	"0-7:5/4":                "not a pattern",
	"3:1/2":                  "not a pattern",
}

func TestParseList(t *testing.T) {
	for text, want := range goodLists {
		got, err := parseList(text, maxCPUs)
		assert.NoError(t, err, "%q", text)
		assert.Equal(t, want, got, "%q", text)
	}
	for text, want := range badLists {
		_, err := parseList(text, maxCPUs)
		assert.ErrorContains(t, err, want, "%q", text)
	}
}

func TestFormatList(t *testing.T) {
	assert.Equal(t, "", formatList(nil))
	assert.Equal(t, "0-2,4,6-7,2000", formatList([]int{0, 1, 2, 4, 6, 7, 2000}))
}

func FuzzParseList(f *testing.F) {
	for text := range goodLists {
		f.Add(text)
	}
	for text := range badLists {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ids, err := parseList(text, maxCPUs)
		if err != nil {
			require.Nil(t, ids)
			return
		}
		last := -1
		for _, id := range ids {
			if id <= last || id >= maxCPUs {
				t.Fatalf("%d follows %d", id, last)
			}
			last = id
		}
		again, err := parseList(formatList(ids), maxCPUs)
		require.NoError(t, err)
		require.True(t, slices.Equal(ids, again), "formatting changed the set")
	})
}
