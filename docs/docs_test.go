// Package docs_test checks the manual: its Go code compiles and its links lead somewhere.
package docs_test

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	// These keep in go.mod what the snippets need.
	_ "github.com/forage/forage/foragehttp"
	_ "github.com/forage/forage/prom"
)

// A snippet is either imports, or the body of a function that returns an error and
// can use these packages and variables.
const surroundings = `
import (
	"context"
	"errors"
	"expvar"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/forage/forage"
	"github.com/forage/forage/errgroup"
	"github.com/forage/forage/foragehttp"
	"github.com/forage/forage/numa"
	"github.com/forage/forage/prom"
	"github.com/forage/forage/keyed"
)

var (
	ctx     context.Context
	w       http.ResponseWriter
	r       *http.Request
	pool    *forage.Pool
	g       *errgroup.Group
	topo    *numa.Topology
	name    string
	names   []string
	task    func()
	step    func() error
	handler http.Handler
	process func(string)
	scan    func([]byte)
)
`

var (
	goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")
	link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notSlug = regexp.MustCompile(`[^a-z0-9 -]`)
)

// pages returns the text of every page by its path.
func pages(t *testing.T) map[string]string {
	paths, err := filepath.Glob("*.md")
	require.NoError(t, err)
	texts := make(map[string]string)
	for _, path := range append(paths, "../README.md", "../CONTRIBUTING.md") {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		texts[path] = string(text)
	}
	return texts
}

// compiler returns a function that type-checks a snippet. It overlooks variables
// and imports that are not used.
func compiler(t *testing.T) func(snippet string) (errs []error) {
	files := token.NewFileSet()
	imports := importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(out)))
	})
	return func(snippet string) (errs []error) {
		if !strings.HasPrefix(snippet, "import ") {
			snippet = surroundings + "func _() error {\n" + snippet + "\nreturn nil\n}"
		}
		file, err := parser.ParseFile(files, "", "package snippet\n"+snippet, 0)
		if err != nil {
			return []error{err}
		}
		config := types.Config{Importer: imports, Error: func(err error) {
			if !strings.Contains(err.Error(), "and not used") {
				errs = append(errs, err)
			}
		}}
		_, _ = config.Check("snippet", files, []*ast.File{file}, nil) // Error has seen them all.
		return errs
	}
}

func TestCodeCompiles(t *testing.T) {
	compile, checked := compiler(t), 0
	require.NotEmpty(t, compile("pool.NoSuchMethod()"))
	for path, text := range pages(t) {
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			assert.Empty(t, compile(block[1]), "%s:\n%s", path, block[1])
			checked++
		}
	}
	assert.NotZero(t, checked)
}

func TestLinksLeadSomewhere(t *testing.T) {
	for path, text := range pages(t) {
		for _, m := range link.FindAllStringSubmatch(goBlock.ReplaceAllString(text, ""), -1) {
			target, anchor := path, m[2]
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			if _, err := os.Stat(target); assert.NoError(t, err, path) && anchor != "" {
				assert.Contains(t, anchors(t, target), anchor, path)
			}
		}
	}
}

func anchors(t *testing.T, path string) (slugs []string) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, m := range heading.FindAllStringSubmatch(string(text), -1) {
		slugs = append(slugs, strings.ReplaceAll(notSlug.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return slugs
}
