package humanize

import (
	"fmt"
	"strings"
)

// maxListedItems bounds the length of a message that names items.
const maxListedItems = 5

// FormatList joins the first items with commas, and counts the rest.
func FormatList[Item any](items []Item) string {
	var texts []string
	for _, item := range items[:min(len(items), maxListedItems)] {
		texts = append(texts, fmt.Sprint(item))
	}
	text := strings.Join(texts, ", ")
	if len(items) > maxListedItems {
		text += Printer.Sprintf(" and %d more", len(items)-maxListedItems)
	}
	return text
}
