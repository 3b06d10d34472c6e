package main

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/cli"
)

var updateAPI = flag.Bool("update", false, "rewrite docs/api.txt")

const (
	apiFile    = "../../docs/api.txt"
	refreshAPI = "go test ./cmd/dsscan -run TestAPI -update"
	module     = "github.com/dsscan/dsscan/"
)

// TestAPI holds the exported names and the flags to their listing, since programs depend on them.
func TestAPI(t *testing.T) {
	lines := append(exportedLines(t), flagLines()...)
	if *updateAPI {
		header := "# Every exported name and flag. A line changes or goes only where users gain, with its upgrade step in CHANGELOG.md.\n# Refresh with: " + refreshAPI + "\n"
		must(t, os.WriteFile(apiFile, []byte(header+strings.Join(lines, "\n")+"\n"), 0o644))
	}
	text, err := os.ReadFile(apiFile)
	must(t, err)
	listed := slices.DeleteFunc(strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }),
		func(line string) bool { return line[0] == '#' })
	for _, line := range listed {
		if !slices.Contains(lines, line) {
			t.Errorf("promised, but removed or changed: %s", line)
		}
	}
	for _, line := range lines {
		if strings.Contains(line, "/internal/") {
			t.Errorf("mentions an internal type: %s", line)
		} else if !slices.Contains(listed, line) {
			t.Errorf("not yet promised; unexport it, or run %s: %s", refreshAPI, line)
		}
	}
}

func TestPublicPackagesExplainThemselves(t *testing.T) {
	for path, pkg := range publicPackages(t) {
		tests, err := filepath.Glob(filepath.Join("../..", strings.TrimPrefix(path, module), "*_test.go"))
		must(t, err)
		hasExample := slices.ContainsFunc(tests, func(name string) bool {
			text, err := os.ReadFile(name)
			must(t, err)
			needsServer := path == module+"exec/temporal" // so its example is only compiled
			return strings.Contains(string(text), "\nfunc Example") && (needsServer || strings.Contains(string(text), "// Output:"))
		})
		if pkg.synopsis == "" || !hasExample {
			t.Errorf("%s needs a package comment and a runnable example", path)
		}
	}
}

type compiled struct{ export, synopsis string }

func publicPackages(t *testing.T) map[string]compiled {
	goList := func(args ...string) []string {
		list := exec.Command("go", append([]string{"list"}, args...)...)
		list.Stderr = os.Stderr
		output, err := list.Output()
		must(t, err)
		return strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' })
	}
	paths := slices.DeleteFunc(goList("-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "../../..."),
		func(path string) bool { return strings.Contains(path+"/", "/internal/") })
	packages := map[string]compiled{}
	for _, line := range goList(append([]string{"-export", "-f", "{{.ImportPath}}\t{{.Export}}\t{{.Doc}}"}, paths...)...) {
		parts := strings.Split(line, "\t")
		packages[parts[0]] = compiled{parts[1], parts[2]}
	}
	return packages
}

func exportedLines(t *testing.T) (lines []string) {
	packages := publicPackages(t)
	imports := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(packages[path].export) })
	var exported []types.Object
	aliases := map[string]types.Object{}
	for _, path := range slices.Sorted(maps.Keys(packages)) {
		pkg, err := imports.Import(path)
		must(t, err)
		for _, name := range pkg.Scope().Names() {
			if o := pkg.Scope().Lookup(name); o.Exported() {
				exported = append(exported, o)
				if isAliasOfInternal(o) {
					aliases[types.Unalias(o.Type()).String()] = o
				}
			}
		}
	}
	for _, o := range exported {
		for _, line := range (speller{o.Pkg()}).object(o) {
			// An internal type goes by its public name.
			line = internalName.ReplaceAllStringFunc(line, func(name string) string {
				if alias := aliases[name]; alias != nil {
					return types.TypeString(alias.Type(), speller{o.Pkg()}.qualify)
				}
				return name
			})
			lines = append(lines, strings.TrimPrefix(o.Pkg().Path(), module)+": "+line)
		}
	}
	return lines
}

var internalName = regexp.MustCompile(regexp.QuoteMeta(module) + `[\w/]+\.\w+`)

func isAliasOfInternal(o types.Object) bool {
	_, isType := o.(*types.TypeName)
	named, isNamed := types.Unalias(o.Type()).(*types.Named)
	return isType && isNamed && named.Obj() != o && strings.Contains(named.Obj().Pkg().Path(), "/internal/")
}

// A speller words what a package's users can depend on, which leaves out the names of parameters.
type speller struct{ pkg *types.Package }

func (s speller) qualify(other *types.Package) string {
	switch {
	case other == s.pkg:
		return ""
	case strings.HasPrefix(other.Path(), module) && strings.Contains(other.Path(), "/internal/"):
		return other.Path()
	}
	return other.Name()
}

func (s speller) typeName(t types.Type) string {
	sig, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, s.qualify)
	}
	var generics, params, results []string
	for p := range sig.TypeParams().TypeParams() {
		generics = append(generics, p.String()+" "+s.typeName(p.Constraint()))
	}
	for v := range sig.Params().Variables() {
		params = append(params, s.typeName(v.Type()))
	}
	if last := len(params) - 1; sig.Variadic() {
		params[last] = "..." + params[last][len("[]"):]
	}
	for v := range sig.Results().Variables() {
		results = append(results, s.typeName(v.Type()))
	}
	text := "func"
	if generics != nil {
		text += "[" + strings.Join(generics, ", ") + "]"
	}
	text += "(" + strings.Join(params, ", ") + ")"
	if len(results) > 1 {
		return text + " (" + strings.Join(results, ", ") + ")"
	}
	return strings.TrimSpace(text + " " + strings.Join(results, ""))
}

func (s speller) function(f types.Object) string {
	return f.Name() + strings.TrimPrefix(s.typeName(f.Type()), "func")
}

func (s speller) object(o types.Object) []string {
	switch o := o.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", o.Name(), s.typeName(o.Type()), o.Val().ExactString())}
	case *types.Var:
		return []string{"var " + o.Name() + " " + s.typeName(o.Type())}
	case *types.Func:
		return []string{"func " + s.function(o)}
	}
	head := "type " + o.Name() + " "
	if alias, ok := o.Type().(*types.Alias); ok && !isAliasOfInternal(o) {
		return []string{head + "= " + s.typeName(alias.Rhs())}
	}
	var lines []string
	switch t := o.Type().Underlying().(type) {
	case *types.Interface: // on one line, because one more method breaks those who implement it
		for method := range t.Methods() {
			lines = append(lines, s.function(method))
		}
		return []string{head + "interface { " + strings.Join(lines, "; ") + " }"}
	case *types.Struct:
		lines = append([]string{head + "struct"}, s.fields(o.Name(), t)...)
	default:
		lines = append(lines, head+s.typeName(t))
	}
	for selection := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
		if method := selection.Obj(); method.Exported() {
			receiver := o.Name()
			if types.NewMethodSet(o.Type()).Lookup(nil, method.Name()) == nil {
				receiver = "*" + receiver
			}
			lines = append(lines, "method ("+receiver+") "+s.function(method))
		}
	}
	return lines
}

func (s speller) fields(owner string, t *types.Struct) (lines []string) {
	for i := range t.NumFields() {
		field := t.Field(i)
		if !field.Exported() {
			continue
		}
		name, typeName := owner+"."+field.Name(), s.typeName(field.Type())
		var within []string
		if inner, ok := field.Type().(*types.Struct); ok {
			typeName, within = "struct", s.fields(name, inner)
		}
		if field.Embedded() {
			typeName += " (embedded)"
		}
		lines = append(append(lines, strings.TrimSpace("field "+name+" "+typeName+" "+t.Tag(i))), within...)
	}
	return lines
}

func flagLines() (lines []string) {
	for _, command := range cli.Commands() {
		lines = append(lines, command.CommandPath())
		command.Flags().VisitAll(func(f *pflag.Flag) {
			line := command.CommandPath() + ": --" + f.Name
			if f.Shorthand != "" {
				line += ", -" + f.Shorthand
			}
			if f.NoOptDefVal == "" {
				line += " VALUE"
			}
			if !f.Hidden {
				lines = append(lines, line)
			}
		})
	}
	return lines
}
