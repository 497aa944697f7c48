// Package humanize formats numbers for messages.
package humanize

import (
	"cmp"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Printer formats numbers with thousands separators. Pass keys and positions as strings, so that they get none.
var Printer = message.NewPrinter(language.English)

// FormatCount returns count followed by the singular or plural form. forms is "singular|plural", or only the singular
// if the plural adds an s: "record", "batch|batches", "record was|records were".
func FormatCount[N int | int64](count N, forms string) string {
	singular, plural, _ := strings.Cut(forms, "|")
	if count == 1 {
		return "1 " + singular
	}
	return Printer.Sprintf("%d %s", count, cmp.Or(plural, singular+"s"))
}
