//go:build !explore

package errgroup_test

import (
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	xsync "golang.org/x/sync/errgroup"

	"github.com/forage/forage/errgroup"
)

// topLevelNames lists what a package exports, from its source.
func topLevelNames(t *testing.T, path string) []string {
	pkg, err := build.Import(path, ".", 0)
	require.NoError(t, err)
	names := map[string]bool{}
	for _, name := range pkg.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(pkg.Dir, name), nil, 0)
		require.NoError(t, err)
		for name := range file.Scope.Objects {
			if ast.IsExported(name) {
				names[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// signatures describes a package's WithContext, and the fields and methods of
// the type it returns. Both packages print as "errgroup".
func signatures(withContext any) map[string]string {
	constructor := reflect.TypeOf(withContext)
	api := map[string]string{"WithContext": constructor.String()}
	group := constructor.Out(0)
	for i := range group.NumMethod() {
		api[group.Method(i).Name] = group.Method(i).Type.String()
	}
	for _, field := range reflect.VisibleFields(group.Elem()) {
		if field.IsExported() {
			api[field.Name] = field.Type.String()
		}
	}
	return api
}

func TestAPIIsUpstreamsPlusTwoMethods(t *testing.T) {
	names := topLevelNames(t, "golang.org/x/sync/errgroup")
	require.Equal(t, []string{"Group", "WithContext"}, names, "signatures must cover every name")
	assert.Equal(t, names, topLevelNames(t, "."))

	want := signatures(xsync.WithContext)
	want["SetPool"] = "func(*errgroup.Group, *forage.Pool)"
	want["GoContext"] = "func(*errgroup.Group, context.Context, func() error) error"
	assert.Equal(t, want, signatures(errgroup.WithContext))
}
