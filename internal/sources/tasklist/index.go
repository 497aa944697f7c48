package tasklist

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark-project/tidemark/model"
)

// Table is the entity type of an index, as spelled in the index name.
type Table string

// The tables that Tidemark reads.
const (
	Positions Table = "import-position"
	Processes Table = "process"
	Forms     Table = "form"
	FlowNodes Table = "flownode-instance"
	Variables Table = "variable"
	Tasks     Table = "task"
	Snapshots Table = "task-variable"
	Drafts    Table = "draft-task-variable"
	Instances Table = "process-instance"
)

var (
	// copyOrder ends with Instances, so that Tidemark's archiver sees an instance end only after all its documents.
	copyOrder = []Table{Processes, Forms, FlowNodes, Variables, Tasks, Snapshots, Drafts, Instances}

	prefixPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,99}$`)
	// namePattern matches a name without its prefix, such as "task-8.5.0_" or "task-8.5.0_2024-03-28".
	namePattern = regexp.MustCompile(`^([a-z-]+)-(\d+)\.(\d+)\.(\d+)_(.*)$`)
)

// ValidatePrefix returns an error unless prefix is a literal index prefix. Patterns and lists are invalid.
func ValidatePrefix(prefix string) error {
	if !prefixPattern.MatchString(prefix) {
		return model.NonRetryableError(fmt.Sprintf("%.120q is not an index prefix such as tasklist: "+
			"only lower-case letters, digits, dots, dashes and underscores are allowed", prefix))
	}
	return nil
}

// Index describes one of Tasklist's indices.
type Index struct {
	Name  string
	Table Table
	// Day is the suffix of a dated (archive) index. It is empty for a main index.
	Day string
	// Superseded is set if the table also has a newer schema version, whose documents take precedence.
	Superseded bool

	version [3]int
	closed  bool
}

// ParseIndex parses an index name. ok is false unless name belongs to a known table under prefix.
func ParseIndex(prefix, name string) (index Index, ok bool) {
	suffix, ok := strings.CutPrefix(name, prefix+"-")
	match := namePattern.FindStringSubmatch(suffix)
	if !ok || match == nil {
		return Index{}, false
	}
	index = Index{Name: name, Table: Table(match[1]), Day: match[5]}
	for i := range index.version {
		index.version[i], _ = strconv.Atoi(match[2+i]) // An overflow yields the maximum, so it sorts as the newest.
	}
	return index, index.Table == Positions || slices.Contains(copyOrder, index.Table)
}

// Group returns a sort key that the main indices of a table share. Its dated indices share the next higher one.
func (i Index) Group() int {
	group := 2 * slices.Index(copyOrder, i.Table)
	if i.Day != "" {
		group++
	}
	return group
}

// Compare defines the copy order. A table's main index precedes its dated indices, so a document that Tasklist's
// archiver moves during the copy is read from at least one of them.
func (i Index) Compare(other Index) int {
	return cmp.Or(i.Group()-other.Group(), slices.Compare(other.version[:], i.version[:]), strings.Compare(i.Name, other.Name))
}

// CheckOpen returns a model.NonRetryableError if the index was closed when it was listed.
func (i Index) CheckOpen() error {
	if i.closed {
		return newClosedIndexError(i.Name)
	}
	return nil
}

func newClosedIndexError(name string) error {
	return model.NonRetryableError("Tasklist's index " + name + " is closed: open or delete it, and run the copy again")
}
