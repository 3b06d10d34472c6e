package cli

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/format/remedy"
)

const moduleRoot = "../../../.."

// eachInLibrary visits the syntax of all the library's code but its tests.
func eachInLibrary(t *testing.T, visit func(file string, node ast.Node)) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(moduleRoot), ".", func(file string, entry fs.DirEntry, err error) error {
		if slices.Contains([]string{".git", "bench", "cmd", "internal/testing"}, file) && entry.IsDir() {
			return fs.SkipDir
		}
		if err != nil || path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), path.Join(moduleRoot, file), nil, parser.SkipObjectResolution)
		if err == nil {
			for node := range ast.Preorder(parsed) {
				visit(file, node)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func stringOf(node ast.Node) (text string, isLiteral bool) {
	literal, ok := node.(*ast.BasicLit)
	if !ok || literal.Kind != token.STRING {
		return "", false
	}
	text, _ = strconv.Unquote(literal.Value)
	return text, true
}

func flagNamed(name string) *pflag.Flag {
	for _, command := range Commands() {
		if flag := command.Flags().Lookup(name); flag != nil {
			return flag
		}
	}
	return nil
}

func TestTheLibraryNamesNoFlag(t *testing.T) {
	flags := regexp.MustCompile(`\B--([a-z][a-z0-9-]*)`)
	eachInLibrary(t, func(file string, node ast.Node) {
		text, _ := stringOf(node)
		for _, match := range flags.FindAllStringSubmatch(text, -1) {
			// An inspection's advice is a command line.
			if file != "scanner/inspect/advice.go" && flagNamed(match[1]) != nil {
				t.Errorf("%s names %s; wrap a remedy instead", file, match[0])
			}
		}
	})
}

func TestEachRemedyHasAnOptionAndAFlag(t *testing.T) {
	api, err := os.ReadFile(moduleRoot + "/docs/api.txt")
	if err != nil {
		t.Fatal(err)
	}
	used := map[string]bool{}
	eachInLibrary(t, func(file string, node ast.Node) {
		call, ok := node.(*ast.CallExpr)
		if !ok || types.ExprString(call.Fun) != "remedy.New" {
			return
		}
		option, _ := stringOf(call.Args[0])
		value, isLiteral := stringOf(call.Args[1])
		if !isLiteral {
			value = "1"
		}
		r := remedy.New(option, value, "")
		used[r.Option], used[r.Setting()] = true, true

		pkg, field := "", option
		if strings.Count(option, ".") == 2 {
			pkg, field, _ = strings.Cut(option, ".")
		}
		if option == "" || !strings.Contains(string(api), pkg+": field "+field+" ") {
			t.Errorf("%s: there is no option %q", file, option)
		}
		name, argument, _ := strings.Cut(strings.TrimPrefix(flagOf(r), "--"), " ")
		argument, _, _ = strings.Cut(argument, ", ")
		if len(argument) > 2 && strings.ContainsAny(argument[:1], `'"`) {
			argument = argument[1 : len(argument)-1]
		}
		if flag := flagNamed(name); flag == nil {
			t.Errorf("%s: %s has no flag in flagsOfOptions", file, r)
		} else if argument != "" && flag.Value.Set(argument) != nil {
			t.Errorf("%s: --%s does not take %q", file, name, argument)
		}
	})
	for setting := range flagsOfOptions {
		if !used[setting] {
			t.Errorf("nothing advises %s", setting)
		}
	}
}

func TestWithFlags(t *testing.T) {
	first := remedy.New("csv.Format.SkipLines", "-1", "reads all")
	err := fmt.Errorf("a.csv: %w", fmt.Errorf("unclear; %w, or see %w or %w", first,
		remedy.New("csv.Format.SkipLines", "", ""), remedy.New("Format.Encoding", `"cp850"`, "")))
	const want = "a.csv: unclear; --skip-lines 0 reads all, or see --skip-lines or --encoding cp850"
	if got := withFlags(err.Error(), remedy.Of(err)); got != want {
		t.Errorf("got %s", got)
	}
	if got, _ := errors.AsType[remedy.Remedy](err); got != first {
		t.Errorf("errors.As found %v", got)
	}
}
