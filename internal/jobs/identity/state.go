// Package identity keeps the processes of an installation from working with different settings. The installation
// records the settings whose change can lose data, and each running process registers its own.
package identity

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/model"
)

const stateID = "identity"

// state is the stored document.
type state struct {
	// Settings maps keys to the installation's values.
	Settings map[string]string `json:"settings,omitempty"`
	// Processes are in the order of their registration.
	Processes []process `json:"processes,omitempty"`
}

// process is the registration of a node or of a one-off command.
type process struct {
	ID        string            `json:"id"`
	Jobs      []model.Job       `json:"jobs,omitempty"`
	Settings  map[string]string `json:"settings,omitempty"`
	ExpiresAt time.Time         `json:"expiresAt"`
}

func (p process) isServing(job model.Job, now time.Time) bool {
	return p.ExpiresAt.After(now) && slices.Contains(p.Jobs, job)
}

// Difference is a setting whose value in one process is not the expected one.
type Difference struct {
	Key, Actual, Expected string
	// OtherProcessID is the running process that has the value Expected, or empty if the installation has recorded it.
	OtherProcessID string
}

// Mismatch lists the differences of one process.
type Mismatch []Difference

// String describes the differences and their remedy.
func (m Mismatch) String() string {
	var descriptions []string
	remedy := "use the same settings in both processes, or stop one of them"
	for _, difference := range m {
		owner := "the running process " + formatProcessID(difference.OtherProcessID)
		if difference.OtherProcessID == "" {
			owner = "the installation"
			remedy = "correct the settings, or run `tidemark acknowledge settings-mismatch` with them to make them the installation's"
		}
		descriptions = append(descriptions, fmt.Sprintf("%s is %q, but %s has %q", difference.Key, difference.Actual, owner, difference.Expected))
	}
	return strings.Join(descriptions, "; ") + ": " + remedy
}

// selectValues returns the values of the settings that one of jobs depends on.
func selectValues(settings []config.DataSetting, jobs ...model.Job) map[string]string {
	values := map[string]string{}
	for _, setting := range settings {
		if slices.ContainsFunc(jobs, func(job model.Job) bool { return slices.Contains(setting.Jobs, job) }) {
			values[setting.Key] = setting.Value
		}
	}
	return values
}

// compareValues ignores a key that either map lacks, because another release may have other keys.
func compareValues(keys []string, actual, expected map[string]string, otherProcessID string) (mismatch Mismatch) {
	for _, key := range keys {
		actualValue, hasActual := actual[key]
		if expectedValue, hasExpected := expected[key]; hasActual && hasExpected && actualValue != expectedValue {
			mismatch = append(mismatch, Difference{Key: key, Actual: actualValue, Expected: expectedValue, OtherProcessID: otherProcessID})
		}
	}
	return mismatch
}

// compareProcess compares the job's settings in candidate with the recorded ones or, if those are equal, with the
// settings of the first running process that serves job with the recorded ones. settings defines the job's keys.
func (s state) compareProcess(settings []config.DataSetting, candidate process, job model.Job, now time.Time) Mismatch {
	keys := slices.Sorted(maps.Keys(selectValues(settings, job)))
	if mismatch := compareValues(keys, candidate.Settings, s.Settings, ""); mismatch != nil {
		return mismatch
	}
	for _, other := range s.Processes {
		if other.isServing(job, now) && compareValues(keys, other.Settings, s.Settings, "") == nil {
			return compareValues(keys, candidate.Settings, other.Settings, other.ID)
		}
	}
	return nil
}

// addSettings records the values of keys that have none.
func (s *state) addSettings(values map[string]string) {
	merged := maps.Clone(values)
	maps.Copy(merged, s.Settings)
	s.Settings = merged
}

func (s state) hasSettings(values map[string]string) bool {
	for key := range values {
		if _, found := s.Settings[key]; !found {
			return false
		}
	}
	return true
}

// register adds or renews a registration. An expired one moves to the end, because others may have taken over its jobs.
func (s *state) register(registration process, now time.Time) {
	s.Processes = slices.DeleteFunc(s.Processes, func(p process) bool {
		return now.Sub(p.ExpiresAt) > registrationRetention || p.ID == registration.ID && !p.ExpiresAt.After(now)
	})
	if index := slices.IndexFunc(s.Processes, func(p process) bool { return p.ID == registration.ID }); index >= 0 {
		s.Processes[index] = registration
	} else {
		s.Processes = append(s.Processes, registration)
	}
}
