//go:build !(arm64 && gc && !purego && !race && !explore && !census)

package forage

func asmPaths() []path {
	if haveAsm {
		return []path{{name: pathName(), asm: true}}
	}
	return nil
}
