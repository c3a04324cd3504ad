package ants

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"iter"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	antsPath   = "github.com/panjf2000/ants/v2"
	foragePath = "github.com/forage/forage"
	shimPath   = foragePath + "/compat/ants"

	rootModule = "../.." // requires the real ants
)

func TestAPIIsThatOfAnts(t *testing.T) {
	want := api(load(t, rootModule, antsPath))
	for _, known := range []string{ // a blind spot in api would let everything pass
		"const RoundRobin LoadBalancingStrategy = 2",
		"var ErrTimeout error",
		"func NewPoolWithFuncGeneric[T0 any](int, func(T0), ...Option) (*PoolWithFuncGeneric[T0], error)",
		"type Logger interface{Printf(string, ...any)}",
		"type Pool is comparable",
		"field Options.PanicHandler func(any)",
		"method Pool.Tune(int)",
		"method *MultiPoolWithFuncGeneric.Invoke(T0) (error)",
	} {
		require.Contains(t, want, known)
	}

	inForage, inShim := api(load(t, rootModule, foragePath)), api(load(t, ".", shimPath))
	for _, fact := range want {
		assert.True(t, slices.Contains(inForage, fact), "forage lacks: %s", fact)
		assert.True(t, slices.Contains(inShim, fact), "compat/ants lacks: %s", fact)
	}
}

func TestNoOtherNames(t *testing.T) {
	assert.Equal(t, exported(load(t, rootModule, antsPath)), exported(load(t, ".", shimPath)))
}

func TestSubpackagesAreThoseOfAnts(t *testing.T) {
	paths := strings.Fields(goList(t, rootModule, "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, antsPath+"/pkg/..."))
	require.NotEmpty(t, paths)
	for _, path := range paths {
		assert.Equal(t, api(load(t, rootModule, path)), api(load(t, ".", shimPath+strings.TrimPrefix(path, antsPath))))
	}
}

func goList(t *testing.T, dir string, args ...string) string {
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%v: %s", cmd, &stderr)
	return strings.TrimSpace(string(out))
}

// load returns the types of a package as the module in dir compiles it.
func load(t *testing.T, dir, path string) *types.Package {
	open := func(path string) (io.ReadCloser, error) {
		return os.Open(goList(t, dir, "-export", "-f", "{{.Export}}", path))
	}
	pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
	require.NoError(t, err)
	return pkg
}

func exported(pkg *types.Package) []string {
	return slices.DeleteFunc(pkg.Scope().Names(), func(name string) bool { return !token.IsExported(name) })
}

// api lists what a program may rely on in pkg, one fact a line, leaving out
// what it cannot see: parameter names, unexported fields, and whether a method
// is declared or promoted.
func api(pkg *types.Package) (facts []string) {
	for _, name := range exported(pkg) {
		switch obj := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			facts = append(facts, fmt.Sprintf("const %s %s = %s", name, spell(obj.Type()), obj.Val().ExactString()))
		case *types.Var:
			facts = append(facts, "var "+name+" "+spell(obj.Type()))
		case *types.Func:
			facts = append(facts, "func "+name+signature(obj.Signature()))
		case *types.TypeName:
			facts = append(facts, typeFacts(name, types.Unalias(obj.Type()).(*types.Named))...)
		}
	}
	return facts
}

func typeFacts(name string, t *types.Named) []string {
	facts := []string{"type " + name + typeParams(t.Origin().TypeParams()) + " " + spell(t.Underlying())}
	if types.Comparable(t) {
		facts = append(facts, "type "+name+" is comparable")
	}
	if s, ok := t.Underlying().(*types.Struct); ok {
		for f := range s.Fields() {
			if f.Exported() {
				facts = append(facts, "field "+name+"."+f.Name()+" "+spell(f.Type()))
			}
		}
	}
	// Programs copy pools by value, so the methods of the value count too.
	for receiver, t := range map[string]types.Type{name: t, "*" + name: types.NewPointer(t)} {
		for m := range types.NewMethodSet(t).Methods() {
			if m.Obj().Exported() {
				facts = append(facts, "method "+receiver+"."+m.Obj().Name()+signature(m.Type().(*types.Signature)))
			}
		}
	}
	slices.Sort(facts)
	return facts
}

// spell writes a type so that ants, forage and this package give it the same text.
func spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		name := t.Obj().Name()
		if pkg := t.Obj().Pkg(); pkg != nil && pkg.Path() != antsPath && pkg.Path() != foragePath {
			name = pkg.Path() + "." + name
		}
		if t.TypeArgs().Len() > 0 {
			name += "[" + join(t.TypeArgs().Types(), spell) + "]"
		}
		return name
	case *types.TypeParam:
		return fmt.Sprint("T", t.Index())
	case *types.Pointer:
		return "*" + spell(t.Elem())
	case *types.Slice:
		return "[]" + spell(t.Elem())
	case *types.Signature:
		return "func" + signature(t)
	case *types.Struct:
		return "struct" // typeFacts lists the fields
	case *types.Interface:
		switch {
		case t.Empty():
			return "any"
		case t.IsMethodSet():
			return "interface{" + join(t.Methods(), func(m *types.Func) string { return m.Name() + signature(m.Signature()) }) + "}"
		}
	}
	return t.String()
}

func signature(s *types.Signature) string {
	text := typeParams(s.TypeParams()) + "(" + join(s.Params().Variables(), func(v *types.Var) string {
		if s.Variadic() && v == s.Params().At(s.Params().Len()-1) {
			return "..." + strings.TrimPrefix(spell(v.Type()), "[]")
		}
		return spell(v.Type())
	}) + ")"
	if s.Results().Len() > 0 {
		text += " (" + join(s.Results().Variables(), func(v *types.Var) string { return spell(v.Type()) }) + ")"
	}
	return text
}

func typeParams(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	return "[" + join(list.TypeParams(), func(p *types.TypeParam) string { return spell(p) + " " + spell(p.Constraint()) }) + "]"
}

func join[T any](items iter.Seq[T], text func(T) string) string {
	var parts []string
	for item := range items {
		parts = append(parts, text(item))
	}
	return strings.Join(parts, ", ")
}
