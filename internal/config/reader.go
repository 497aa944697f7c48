package config

import (
	"fmt"
	"slices"
	"strings"
)

// setting associates a key with the binding that stores its value.
type setting struct {
	keys    []string // the key, then its aliases in order of preference
	binding binding
}

func newSetting(key string, binding binding, aliases ...string) setting {
	return setting{append([]string{key}, aliases...), binding}
}

// reader assigns entries to settings, and collects errors and notices.
type reader struct {
	entries []*entry
	// variables and entriesByName hold the values that placeholders can reference.
	variables     map[string]string
	entriesByName map[string]*entry
	// effective maps each key that is set to its entry in the highest layer, valid or not.
	effective map[string]*entry
	errs      []error
	notices   []string
}

func (r *reader) addEntries(entries ...*entry) {
	r.entries = append(r.entries, entries...)
	for _, e := range entries {
		if old := r.entriesByName[e.name]; old == nil || e.layer > old.layer && e.value != "" {
			r.entriesByName[e.name] = e
		}
	}
}

// readSettings stores each setting's value from the highest layer of entries that has one.
// Layers are not merged, so a list completely replaces the list of a lower layer.
func (r *reader) readSettings(entries []*entry, settings ...setting) {
	for _, s := range settings {
		var best []match
		for _, key := range s.keys {
			matches := r.consumeEntries(entries, key, s.binding.acceptsSuffix)
			if matches != nil && (best == nil || matches[0].layer > best[0].layer) {
				best = matches
			}
		}
		if best != nil {
			r.effective[s.keys[0]] = best[0].entry
			s.binding.store(r, s.keys[0], best)
		}
	}
}

// match is an entry that belongs to a setting.
type match struct {
	*entry
	// suffix is the remainder after the setting's key: a list index or a map key.
	suffix string
}

// consumeEntries marks the entries that match key as used, and returns the non-empty ones of the highest layer.
func (r *reader) consumeEntries(entries []*entry, key string, acceptsSuffix func(string) bool) (matches []match) {
	name := normalizeKey(key)
	for _, e := range entries {
		var suffix string
		if e.name != name {
			var ok bool
			suffix, ok = e.cutName(name)
			if !ok || acceptsSuffix == nil || !acceptsSuffix(suffix) {
				continue
			}
		}
		e.used = true
		switch {
		case r.isEmpty(e):
		case matches == nil || e.layer > matches[0].layer:
			matches = []match{{e, suffix}}
		case e.layer == matches[0].layer:
			matches = append(matches, match{e, suffix})
		}
	}
	return matches
}

func (r *reader) isEmpty(e *entry) bool {
	value, err := r.resolveValue(e)
	return err == nil && strings.TrimSpace(value) == ""
}

// resolveMatches returns the value of matches, which are spellings of one key. It rejects conflicting values.
func (r *reader) resolveMatches(matches []match) (value string, ok bool) {
	for i, m := range matches {
		resolved, err := r.resolveValue(m.entry)
		if err != nil {
			r.rejectEntry(m.entry, err.Error())
			return "", false
		}
		if i > 0 && resolved != value {
			r.rejectEntry(m.entry, "conflicts with the value of "+matches[0].formatLabel()+": keep one")
			return "", false
		}
		value = resolved
	}
	return value, true
}

func (r *reader) isSet(key string) bool { return r.effective[key] != nil }

// isAnySet reports whether a key that starts with one of the prefixes was set.
func (r *reader) isAnySet(prefixes ...string) bool {
	for key := range r.effective {
		if hasAnyPrefix(key, prefixes...) {
			return true
		}
	}
	return false
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// formatLabel returns the label of key's entry, or key itself if it is not set.
func (r *reader) formatLabel(key string) string {
	if e := r.effective[key]; e != nil {
		return e.formatLabel()
	}
	return key
}

func (r *reader) rejectEntry(e *entry, message string) {
	r.errs = append(r.errs, &Error{e.formatLabel(), message})
}

func (r *reader) rejectKey(key, format string, args ...any) {
	r.errs = append(r.errs, &Error{r.formatLabel(key), fmt.Sprintf(format, args...)})
}

// requireKeys rejects key, if it is set, once for each required key that is not set.
func (r *reader) requireKeys(key string, required ...string) {
	for _, requiredKey := range required {
		if r.isSet(key) && !r.isSet(requiredKey) {
			r.rejectKey(key, "requires %s", requiredKey)
		}
	}
}

func (r *reader) addNotice(format string, args ...any) {
	r.notices = append(r.notices, fmt.Sprintf(format, args...))
}

// uniqueValues maps each value to the first key that had it.
type uniqueValues[T comparable] map[T]string

func (u uniqueValues[T]) add(r *reader, key string, value T) {
	if first, isDuplicate := u[value]; isDuplicate {
		r.rejectKey(key, "%#v is already used by %s: values must be unique", value, r.formatLabel(first))
		return
	}
	u[value] = key
}
