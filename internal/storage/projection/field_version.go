package projection

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// FieldVersion orders the writes to one group of a document's fields. The zero value means that the group is unset.
type FieldVersion struct {
	// Position is the position of the record that set the group. For a local change, it is the document's highest
	// position at the time of the change.
	Position int64
	// Revision counts the local changes since that record.
	Revision int64
}

// These versions are lower than that of any record, so any record or local change replaces their values.
var (
	// impliedVersion is for a value that a record repeats, but for which another record is authoritative.
	impliedVersion = FieldVersion{Revision: 1}
	// initialVersion is for an authoritative value that no later record changes.
	initialVersion = FieldVersion{Revision: 2}
)

func versionAt(position int64) FieldVersion { return FieldVersion{Position: position} }

// Compare orders by position, then by revision.
func (v FieldVersion) Compare(other FieldVersion) int {
	return cmp.Or(cmp.Compare(v.Position, other.Position), cmp.Compare(v.Revision, other.Revision))
}

// AppendText appends "position" or "position.revision". The version is a JSON string, so that no decoder rounds it.
func (v FieldVersion) AppendText(text []byte) ([]byte, error) {
	text = strconv.AppendInt(text, v.Position, 10)
	if v.Revision != 0 {
		text = strconv.AppendInt(append(text, '.'), v.Revision, 10)
	}
	return text, nil
}

// MarshalText returns the format of AppendText.
func (v FieldVersion) MarshalText() ([]byte, error) { return v.AppendText(nil) }

// UnmarshalText parses the format of AppendText.
func (v *FieldVersion) UnmarshalText(text []byte) error {
	position, revision, _ := strings.Cut(string(text), ".")
	var positionErr, revisionErr error
	v.Position, positionErr = strconv.ParseInt(position, 10, 64)
	v.Revision, revisionErr = strconv.ParseInt(cmp.Or(revision, "0"), 10, 64)
	if err := cmp.Or(positionErr, revisionErr); err != nil {
		return fmt.Errorf("parse field version: %w", err)
	}
	return nil
}

// keepNewer replaces group with stored if storedVersion is higher than version. On a tie, group is kept.
func keepNewer[Group any](group *Group, version *FieldVersion, stored Group, storedVersion FieldVersion) {
	if storedVersion.Compare(*version) > 0 {
		*group, *version = stored, storedVersion
	}
}

// keepFinished is keepNewer for a lifecycle, where a finished state takes precedence over an open one regardless of
// versions. Equal versions come from the same record, so group is kept and repairs a stored value that was altered.
func keepFinished[Group interface{ IsFinished() bool }](group *Group, version *FieldVersion, stored Group, storedVersion FieldVersion) {
	switch {
	case (*group).IsFinished() == stored.IsFinished() || *version == storedVersion:
		keepNewer(group, version, stored, storedVersion)
	case stored.IsFinished():
		*group, *version = stored, storedVersion
	}
}
