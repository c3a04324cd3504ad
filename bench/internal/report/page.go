package report

import "github.com/forage/forage/bench/internal/format"

// A page shows a chart beside its table.
type (
	Table = format.Table
	Block = format.Block
)

// Splice is [format.Splice].
func Splice(page string, blocks []Block) (string, error) { return format.Splice(page, blocks) }
