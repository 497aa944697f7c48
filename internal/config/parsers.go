package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/robfig/cron/v3"
)

const maxInt = math.MaxInt32

var parsePositiveInt = newIntParser(1, maxInt)

func parseText(value string) (string, error) { return strings.TrimSpace(value), nil }

// parseLine accepts text that is safe in an HTTP header.
func parseLine(value string) (string, error) {
	return rejectControlCharacters(strings.TrimSpace(value))
}

// parseSecret keeps spaces, but removes the trailing line break of a value that was read from a file.
func parseSecret(value string) (Secret, error) {
	value, err := rejectControlCharacters(strings.TrimRight(value, "\r\n"))
	return Secret(value), err
}

func rejectControlCharacters(value string) (string, error) {
	if strings.ContainsFunc(value, unicode.IsControl) {
		return "", errors.New("contains a line break or another control character: write it on one line")
	}
	return value, nil
}

func parseBool(value string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, newValueError("true or false", value)
}

func newIntParser(minimum, maximum int) parser[int] {
	return func(value string) (int, error) {
		number, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil || number < minimum || number > maximum {
			if maximum == maxInt && number <= maximum {
				return 0, newValueError(fmt.Sprintf("an integer, %d or more", minimum), value)
			}
			return 0, newValueError(fmt.Sprintf("an integer from %d to %d", minimum, maximum), value)
		}
		return number, nil
	}
}

// newEnumParser returns a case-insensitive parser whose result has the spelling of choices.
func newEnumParser(choices ...string) parser[string] {
	return func(value string) (string, error) {
		for _, choice := range choices {
			if strings.EqualFold(choice, strings.TrimSpace(value)) {
				return choice, nil
			}
		}
		return "", newValueError("one of "+strings.Join(choices, ", "), value)
	}
}

func newPatternParser(pattern, description string) parser[string] {
	compiled := regexp.MustCompile(pattern)
	return func(value string) (string, error) {
		value = strings.TrimSpace(value)
		if !compiled.MatchString(value) {
			return "", newValueError(description, value)
		}
		return value, nil
	}
}

// newValueError quotes value, so do not use it for secrets or URLs. It quotes only the first word,
// because YAML folds wrongly indented lines into the preceding value.
func newValueError(description, value string) error {
	if first, _, hasMoreWords := strings.Cut(strings.TrimSpace(value), " "); hasMoreWords {
		value = first + " ..."
	}
	return fmt.Errorf("must be %s, not %.80q", description, value)
}

// Prefixes and layer names become part of index names and index patterns.
var (
	parseIndexPrefix = newPatternParser(`^[a-z0-9][a-z0-9._-]{0,99}$`,
		`up to 100 lower-case letters, digits, ".", "-" and "_", starting with a letter or digit`)
	parseLayerName = newPatternParser(`^[a-z0-9][a-z0-9_-]{0,63}$`,
		`up to 64 lower-case letters, digits, "-" and "_", starting with a letter or digit`)
)

const (
	secondsPerDay = 24 * 60 * 60
	maxAgeYears   = 1000
)

var (
	parseAgeSyntax = newPatternParser(`^\d{1,11}[yMwdhHms]$`,
		"an integer and one unit, such as 90m or 1h (y, M for months, w, d, h, m for minutes, s)")
	// Months and years are approximate, and used only for comparisons with limits.
	unitSeconds = map[byte]int64{
		's': 1, 'm': 60, 'h': 3600, 'H': 3600,
		'd': secondsPerDay, 'w': 7 * secondsPerDay, 'M': 30 * secondsPerDay, 'y': 365 * secondsPerDay,
	}
)

// parseAge accepts a date-math duration with one unit. The cluster does not validate it while no index matches.
func parseAge(value string) (string, error) {
	value, err := parseAgeSyntax(value)
	if err == nil && toSeconds(value) > maxAgeYears*unitSeconds['y'] {
		return "", newValueError(fmt.Sprintf("at most %dy", maxAgeYears), value)
	}
	return value, err
}

func toSeconds(age string) int64 {
	number, _ := strconv.ParseInt(age[:len(age)-1], 10, 64)
	return number * unitSeconds[age[len(age)-1]]
}

// parseRolloverInterval accepts the same values as Tasklist, including intervals of less than a day.
func parseRolloverInterval(value string) (string, error) {
	interval, err := parseAge(value)
	if err != nil || interval != "1w" && interval != "1M" && toSeconds(interval) > secondsPerDay {
		return "", newValueError("1d, 1w or 1M", value)
	}
	return interval, nil
}

var cronParser = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)

func parseCron(value string) (string, error) {
	const fiveFields = "five fields (minute, hour, day of month, month, day of week)"
	fields := strings.Fields(value)
	switch {
	case len(fields) == 6 && !strings.Contains(value, "="):
		return "", fmt.Errorf("has six fields: Spring reads the first as seconds, but Temporal would read it as minutes; write %s, such as %.80q",
			fiveFields, strings.Join(fields[1:], " "))
	case len(fields) != 5 || strings.Contains(value, "="):
		return "", fmt.Errorf(`must have %s in UTC, such as "*/5 * * * *"`, fiveFields)
	}
	value = strings.Join(fields, " ")
	if _, err := cronParser.Parse(value); err != nil {
		return "", fmt.Errorf("is not a cron schedule of %s: %w", fiveFields, err)
	}
	return value, nil
}

func parseTime(value string) (time.Time, error) {
	parsed, err := time.Parse(time.RFC3339, strings.TrimSpace(value))
	if err != nil {
		return time.Time{}, newValueError("an RFC 3339 time, such as 2026-03-01T00:00:00Z", value)
	}
	return parsed, nil
}
