package main

import (
	"go/ast"
	"go/build"
	"go/doc"
	"go/parser"
	"go/token"
	gotypes "go/types"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/panjf2000/ants/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

const root = "../.."

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for file := range types {
		want, err := generate(file)
		require.NoError(t, err)
		got, err := os.ReadFile(filepath.Join(root, file))
		require.NoError(t, err)
		assert.Equal(t, string(want), string(got), "run go generate")
	}
}

// methodsOf reads a package as pkg.go.dev does, and returns each type's methods.
func methodsOf(t *testing.T, path string) map[string]map[string]*doc.Func {
	source, err := build.Import(path, ".", 0)
	require.NoError(t, err)
	fset := token.NewFileSet()
	var files []*ast.File
	for _, name := range source.GoFiles {
		file, err := parser.ParseFile(fset, filepath.Join(source.Dir, name), nil, parser.ParseComments)
		require.NoError(t, err)
		files = append(files, file)
	}
	pkg, err := doc.NewFromFiles(fset, files, path)
	require.NoError(t, err)
	methods := map[string]map[string]*doc.Func{}
	for _, typ := range pkg.Types {
		methods[typ.Name] = map[string]*doc.Func{}
		for _, m := range typ.Methods {
			methods[typ.Name][m.Name] = m
		}
	}
	return methods
}

func TestPoolTypesShowEachMethodAtItsDepthInAnts(t *testing.T) {
	ours := methodsOf(t, reflect.TypeFor[forage.Pool]().PkgPath())
	theirs := methodsOf(t, reflect.TypeFor[ants.Pool]().PkgPath())
	for name, typ := range map[string]reflect.Type{
		"Pool":                     reflect.TypeFor[*forage.Pool](),
		"PoolWithFunc":             reflect.TypeFor[*forage.PoolWithFunc](),
		"PoolWithFuncGeneric":      reflect.TypeFor[*forage.PoolWithFuncGeneric[int]](),
		"MultiPool":                reflect.TypeFor[*forage.MultiPool](),
		"MultiPoolWithFunc":        reflect.TypeFor[*forage.MultiPoolWithFunc](),
		"MultiPoolWithFuncGeneric": reflect.TypeFor[*forage.MultiPoolWithFuncGeneric[int]](),
	} {
		for i := range typ.NumMethod() {
			method := typ.Method(i).Name
			shown := ours[name][method]
			require.NotNil(t, shown, "%s.%s is not shown", name, method)
			assert.NotEmpty(t, shown.Doc, "%s.%s", name, method)
			if signature := gotypes.ExprString(shown.Decl.Type); shown.Recv[len(shown.Recv)-1] != ']' {
				assert.NotRegexp(t, `\bT\b`, signature, "%s.%s", name, method)
			}
			if original := theirs[name][method]; original != nil {
				assert.Equal(t, original.Level, shown.Level, "depth of %s.%s", name, method)
			} else if method == "Wait" || method == "Do" || method == "Sub" {
				assert.Greater(t, shown.Level, 0, "%s.%s is in the way of an embedded type's", name, method)
			}
		}
	}
}
