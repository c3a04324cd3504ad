package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// switchName is the environment variable that names the bug to turn on.
const switchName = "FORAGE_PLANTED"

// writeOverlay writes to dir a file for go's -overlay flag, under which the module
// has all of the bugs, each behind a switch. It returns the file's name.
func writeOverlay(dir string, bugs []bug) (string, error) {
	byFile := map[string][]bug{}
	for _, b := range bugs {
		byFile[b.file] = append(byFile[b.file], b)
	}
	texts := map[string]string{}
	for file, bugs := range byFile {
		pkg, text, err := graft(file, bugs)
		if err != nil {
			return "", err
		}
		texts[file] = text
		texts[filepath.Join(filepath.Dir(file), "planted.go")] =
			fmt.Sprintf("package %s\nimport \"os\"\nvar planted = os.Getenv(%q)\n", pkg, switchName)
	}
	replace := map[string]string{}
	for file, text := range texts {
		replace[file] = filepath.Join(dir, fmt.Sprint(len(replace), "-", filepath.Base(file)))
		if err := os.WriteFile(replace[file], []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	name := filepath.Join(dir, "overlay.json")
	return name, os.WriteFile(name, data, 0o600)
}

// graft returns the package and the text of a file in which each function that has
// a bug begins by running its faulty twin instead, if that bug is turned on.
func graft(file string, bugs []bug) (pkg, text string, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return "", "", err
	}
	source, fset := string(data), token.NewFileSet()
	tree, err := parser.ParseFile(fset, file, source, parser.SkipObjectResolution)
	if err != nil {
		return "", "", err
	}
	cut := func(n ast.Node) string { return source[n.Pos()-tree.FileStart : n.End()-tree.FileStart] }
	text = source
	grafted := map[string]int{}
	for _, decl := range slices.Backward(tree.Decls) { // so that offsets stay true
		fn, ok := decl.(*ast.FuncDecl)
		if !ok || fn.Body == nil {
			continue
		}
		body, start := cut(fn.Body), fn.Body.Lbrace+1-tree.FileStart
		for _, b := range bugs {
			n := strings.Count(body, b.right)
			if grafted[b.name] += n; n == 0 {
				continue
			}
			twin := strings.Replace(body, b.right, b.wrong, 1)
			if results := fn.Type.Results; results != nil {
				twin = "return func() " + cut(results) + twin + "()"
			} else {
				twin = "func() " + twin + "(); return"
			}
			text = fmt.Sprintf("%s if planted == %q { %s };%s", text[:start], b.name, twin, text[start:])
		}
	}
	for _, b := range bugs {
		if n := grafted[b.name]; n != 1 {
			return "", "", fmt.Errorf("%s no longer applies: the functions of %s have %q %d times, not once", b.name, file, b.right, n)
		}
	}
	return tree.Name.Name, text, nil
}
