package projection

import (
	"fmt"
	"strings"
	"time"
)

// Instant is a point in time in epoch milliseconds. It is stored as ISO 8601 in UTC.
type Instant int64

// Time returns the instant in UTC.
func (i Instant) Time() time.Time { return time.UnixMilli(int64(i)).UTC() }

// isStorable reports whether the year has at most four digits, as the cluster's date format requires.
func (i Instant) isStorable() bool {
	year := i.Time().Year()
	return year >= 0 && year <= 9999
}

// AppendText appends the instant in RFC 3339 format, always with milliseconds.
func (i Instant) AppendText(text []byte) ([]byte, error) {
	// AppendFormat is several times faster with time.RFC3339 than with a layout that has a fraction.
	t := i.Time()
	text, millis := t.AppendFormat(text, time.RFC3339), t.Nanosecond()/1e6
	return append(text[:len(text)-1], '.', '0'+byte(millis/100), '0'+byte(millis/10%10), '0'+byte(millis%10), 'Z'), nil
}

// MarshalText returns the format of AppendText.
func (i Instant) MarshalText() ([]byte, error) { return i.AppendText(nil) }

// UnmarshalText accepts the same formats as ParseInstant.
func (i *Instant) UnmarshalText(text []byte) error {
	parsed := ParseInstant(string(text))
	if parsed == nil {
		return fmt.Errorf("%.40q is not an ISO 8601 date and time with an offset", text)
	}
	*i = *parsed
	return nil
}

// instantLayouts omit fractional seconds, which time.Parse accepts regardless of the layout.
var instantLayouts = []string{
	time.RFC3339,
	"2006-01-02T15:04Z07:00",
	"2006-01-02T15:04:05Z0700",
	"2006-01-02T15:04:05Z07:00:00",
	"2006-01-02T15:04Z07:00:00",
}

// ParseInstant parses ISO 8601 as Java formats it: seconds are optional, and a bracketed zone name after the offset is
// ignored. It returns nil if text is invalid.
func ParseInstant(text string) *Instant {
	if text == "" {
		return nil
	}
	if strings.HasSuffix(text, "]") {
		text, _, _ = strings.Cut(text, "[")
	}
	for _, layout := range instantLayouts {
		if parsed, err := time.Parse(layout, text); err == nil {
			return newStorableInstant(parsed.UnixMilli())
		}
	}
	return nil
}

func newStorableInstant(epochMillis int64) *Instant {
	if instant := Instant(epochMillis); instant.isStorable() {
		return &instant
	}
	return nil
}
