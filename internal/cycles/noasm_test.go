//go:build !((amd64 || arm64) && gc && !purego && !race && !explore && !census)

package cycles

const haveAsm = false
