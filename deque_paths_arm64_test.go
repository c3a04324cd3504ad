//go:build gc && !purego && !race && !explore && !census

package forage

func asmPaths() []path {
	with := func(lse bool) func() func() {
		return func() func() {
			was := useLSE
			useLSE = lse
			return func() { useLSE = was }
		}
	}
	paths := []path{{"arm64-llsc", true, with(false)}}
	if detectLSE() {
		paths = append(paths, path{"arm64-lse", true, with(true)})
	}
	return paths
}
