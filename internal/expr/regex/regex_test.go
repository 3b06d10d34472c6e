package regex

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/testing/model"
)

var seedScale = flag.Int("seed-scale", 1, "multiplies the number of random patterns")

func randomPattern(r *rand.Rand, depth int) string {
	if depth == 0 {
		return model.Pick(r, "a+", "[a-k]*", ".*", "a", "b", "ab", "k", "é", ".", "[^a]", "[a-é]", `\w`, `\d`, " ", `\n`, `\p{Greek}`, "\uFFFD", "^", "$", `\b`, "")
	}
	a, b := randomPattern(r, r.IntN(depth)), randomPattern(r, r.IntN(depth))
	return model.Pick(r, a+b, a+b+a, "("+a+")"+b, "("+a+"|"+b+")", "(?:"+a+")"+model.Pick(r, "*", "+", "?", "*?", "{2,3}")+b, b+"("+a+")"+model.Pick(r, "*", "+", "+?"))
}

func TestAgreesWithTheStandardLibrary(t *testing.T) {
	var automata, searches, tried int
	var f Finder
	for seed := range model.Seeds(300 * *seedScale) {
		r := model.Rand(seed)
		pattern := model.Pick(r, "", "", "(?i)", "(?s)", "(?m)", "^") + randomPattern(r, 4)
		std, longest := regexp.MustCompile(pattern), regexp.MustCompile(pattern)
		longest.Longest()
		re, err := Compile(pattern, false)
		whole, wholeErr := Compile(pattern, true)
		if err != nil || wholeErr != nil {
			t.Fatal(pattern, err, wholeErr)
		}
		var texts []string
		for range 16 {
			var text string
			for range r.IntN(9) {
				text += model.Pick(r, "a", "a", "b", "A", "é", "É", "\u212A", "7", " ", "\n", "\xC3")
			}
			texts = append(texts, text)
			all := r.IntN(2) == 0
			want := std.FindStringSubmatchIndex(text)
			if all {
				want = slices.Concat(std.FindAllStringSubmatchIndex(text, -1)...)
			}
			if got := f.Find(re, text, all); !slices.Equal(got, want) {
				t.Fatalf("%q in %q: found %v, want %v", pattern, text, got, want)
			}
			prefix, needle := re.Required()
			if re.Match(text) != (want != nil) || want != nil && (!strings.HasPrefix(text, prefix) || !strings.Contains(text, needle)) {
				t.Fatalf("%q in %q: match is %v, and needs %q and %q", pattern, text, re.Match(text), prefix, needle)
			}
			if whole.Match(text) != slices.Equal(longest.FindStringIndex(text), []int{0, len(text)}) {
				t.Fatalf("%q and all of %q: match is %v", pattern, text, whole.Match(text))
			}
			tried++
			if f.budget >= 0 {
				searches++
			}
			if re.automaton() != nil {
				automata++
			}
		}
		s := &vector.Scratch{Heap: true}
		keep := s.Filled(len(texts), true)
		re.Filter(vector.Build(s, vector.Text, len(texts), s.Copy(keep), func(i int) vector.Value { return vector.Value{Text: texts[i]} }), keep)
		for i, text := range texts {
			if vector.Has(keep, i) != std.MatchString(text) {
				t.Fatalf("%q in %q, among others: match is %v", pattern, text, vector.Has(keep, i))
			}
		}
	}
	if automata < tried/2 || searches < tried/2 || searches == tried {
		t.Errorf("of %d texts, an automaton saw %d, and %d were searched within the budget", tried, automata, searches)
	}
}

func TestHardPatternsGoToTheStandardLibrary(t *testing.T) {
	text := strings.Repeat("a", 100)
	re, err := Compile(`(a|aa)+c|a[ab]{30}$`, false)
	if err != nil {
		t.Fatal(err)
	}
	var f Finder
	if got := f.Find(re, text, false); !slices.Equal(got, []int{69, 100, -1, -1}) || f.budget >= 0 || !re.Match(text) || re.automaton() != nil {
		t.Errorf("found %v, with %d steps left", got, f.budget)
	}
}
