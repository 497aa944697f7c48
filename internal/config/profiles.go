package config

import (
	"errors"
	"slices"
	"strings"
)

const (
	activeProfilesKey   = "spring.profiles.active"
	includedProfilesKey = "spring.profiles.include"
	profileGroupKeys    = "spring.profiles.group."
	onProfileKey        = "spring.config.activate.on-profile"
	legacyOnProfileKey  = "spring.profiles"
)

// document is one YAML document of a file.
type document struct {
	entries  []*entry
	location string
	// fileProfile is the PROFILE of application-PROFILE.yaml. onProfiles is the document's value of onProfileKey.
	fileProfile string
	onProfiles  []string
}

func (d document) isActive(active []string) bool {
	isSatisfied := func(condition string) bool {
		name, negated := strings.CutPrefix(condition, "!")
		return slices.Contains(active, name) != negated
	}
	return (d.fileProfile == "" || slices.Contains(active, d.fileProfile)) && (d.onProfiles == nil || slices.ContainsFunc(d.onProfiles, isSatisfied))
}

// addDocuments adds the entries of the active documents, and returns the active Spring profiles.
// Conditional documents override unconditional ones. As in Spring, a profile's file overrides
// application.yaml and the files of earlier profiles.
func (r *reader) addDocuments(documents []document) (active []string) {
	var conditional []document
	for _, d := range documents {
		r.readSettings(d.entries, newSetting(onProfileKey, bindList(&d.onProfiles, parseProfileName), legacyOnProfileKey))
		if d.fileProfile == "" && d.onProfiles == nil {
			r.addEntries(d.entries...)
		} else {
			conditional = append(conditional, d)
		}
	}
	active = r.resolveActiveProfiles()
	slices.SortStableFunc(conditional, func(a, b document) int {
		return slices.Index(active, a.fileProfile) - slices.Index(active, b.fileProfile)
	})
	for i, d := range conditional {
		if !d.isActive(active) {
			r.addNotice("The document at %s is ignored: its profile is not in %s", d.location, activeProfilesKey)
			continue
		}
		for _, e := range d.entries {
			e.layer = fileLayer + 1 + i
		}
		r.addEntries(d.entries...)
	}
	return active
}

// resolveActiveProfiles returns the profiles in ascending precedence. The members of a group follow the group.
func (r *reader) resolveActiveProfiles() (active []string) {
	r.readSettings(r.entries, newSetting(includedProfilesKey, bindList(&active, parseText)), newSetting(activeProfilesKey, bindList(&active, parseText)))
	if active == nil {
		active = []string{"default"}
	}
	isActive := func(profile string) bool { return slices.Contains(active, profile) }
	for i := 0; i < len(active); i++ {
		var members []string
		r.readSettings(r.entries, newSetting(profileGroupKeys+active[i], bindList(&members, parseText)))
		active = slices.Insert(active, i+1, slices.DeleteFunc(members, isActive)...)
	}
	return active
}

func parseProfileName(value string) (string, error) {
	if strings.ContainsAny(value, "&|()") {
		return "", errors.New("profile expressions are not supported: list names, with ! before those that must not be active")
	}
	return parseText(value)
}
