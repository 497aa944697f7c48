package projection_test

import (
	"encoding/json/jsontext"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

func listLeaves(text string) []string {
	variable := projection.Variable{VariableValue: projection.Projector{}.NewVariableValue(text)}
	variable.IndexLeaves()
	return variable.Leaves
}

func TestIndexLeaves_StoredTerms(t *testing.T) {
	for text, expected := range map[string][]string{
		`"text"`: nil, `true`: nil, `null`: nil, `[1,"a"]`: nil, `{}`: nil, `not JSON`: nil,
		`1000.0`: {"\n25041 "},
		`{"id":9007199254740993,"to":{"ci\u0074y":"K\u00f6ln"},"items":[{"n":-0.50},{"n":null}],"tags":[]}`: {
			".id\n25169007199254740993 9007199254740993", ".to.city\t\"Köln\"", ".items.n\n04994~ -0.5", ".items.n\tnull", ".tags\t[]",
		},
		`{"a\tb":true,"huge":1e999}`: {".a\\tb\ttrue", projection.OverflowTerm},
	} {
		assert.Equal(t, expected, listLeaves(text), text)
	}
}

func TestIndexLeaves_MarksOnlyVariablesBeyondTheBound(t *testing.T) {
	buildList := func(count int) string { return `{"a":[` + strings.Repeat("1,", count-1) + `1]}` }
	assert.NotContains(t, listLeaves(buildList(projection.MaxLeafCount)), projection.OverflowTerm)
	leaves := listLeaves(buildList(1000))
	assert.Len(t, leaves, projection.MaxLeafCount+1)
	assert.Contains(t, leaves, projection.OverflowTerm)
}

func TestIndexLeaves_AllocatesLittle(t *testing.T) {
	variable := projection.Variable{}
	for text, limit := range map[string]float64{`"text"`: 0, `4711`: 4, `{"a":1,"b":{"c":"d","e":[2.5,3,4,5,6,7,8,9]}}`: 4} {
		variable.Value = text
		// The race detector makes sync.Pool drop items, so the minimum is compared.
		counts := make([]float64, 50)
		for i := range counts {
			counts[i] = testing.AllocsPerRun(1, variable.IndexLeaves)
		}
		assert.LessOrEqual(t, slices.Min(counts), limit, text)
	}
}

func FuzzNumberTerms_PreserveOrder(f *testing.F) {
	seeds := []string{
		"0", "-0.0", "1000", "1000.0", "1e3", "999.9999", "0.1", "0.12", "-0.1", "-0.12", "-1", "-10", "0.001", "1E-300", "1.7e308",
		"9007199254740992", "9007199254740993", "9223372036854775807", "-9223372036854775808", "-9223372036854775807",
	}
	for _, a := range seeds {
		for _, b := range seeds {
			f.Add(a, b)
		}
	}
	path := projection.NewLeafPath("n")
	f.Fuzz(func(t *testing.T, a, b string) {
		below, above, isNumberA := path.FormatNumberBounds(a)
		if _, _, isNumberB := path.FormatNumberBounds(b); !isNumberA || !isNumberB {
			return
		}
		a, b = strings.TrimSpace(a), strings.TrimSpace(b)
		valueA, isValidA := new(big.Rat).SetString(a)
		valueB, isValidB := new(big.Rat).SetString(b)
		if !isValidA || !isValidB {
			return // big.Rat rejects a zero with a huge exponent.
		}
		termA, _ := path.FormatEqualityTerm(a)
		termB := listLeaves(fmt.Sprintf(`{"n":%s}`, b))
		require.NotEmpty(t, termB)
		order, term := valueB.Cmp(valueA), termB[len(termB)-1]
		require.Equal(t, order, strings.Compare(term, termA))
		require.Equal(t, order >= 0, term >= below)
		require.Equal(t, order <= 0, term < above)
		_, text, _ := strings.Cut(term, " ")
		canonical, _ := new(big.Rat).SetString(text)
		require.Zero(t, valueB.Cmp(canonical), text)
	})
}

func FuzzIndexLeaves_BoundsTerms(f *testing.F) {
	for _, seed := range []string{`{"a":[{"b":"\ud800"}]}`, `{"a":`, `[[[[`, `{"a":"` + strings.Repeat("é", 9000) + `"}`, `{"` + strings.Repeat("k", 40_000) + `":1}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		leaves := listLeaves(text)
		require.LessOrEqual(t, len(leaves), projection.MaxLeafCount+2)
		for _, term := range leaves {
			require.Less(t, len(term), store.MaxIndexedLength)
			require.True(t, utf8.ValidString(term) || !jsontext.Value(text).IsValid())
		}
	})
}
