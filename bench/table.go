package main

import "time"

// sizeTable collects a table that has one column of durations for each size of an input.
type sizeTable struct {
	columns []any
	// rows start with their names, in the order in which they were first added.
	rows [][]any
}

func (t *sizeTable) addDuration(name string, duration time.Duration) {
	for i, row := range t.rows {
		if row[0] == name {
			t.rows[i] = append(row, duration)
			return
		}
	}
	t.rows = append(t.rows, []any{name, duration})
}

func (t *sizeTable) print() {
	printHeader(t.columns...)
	for _, row := range t.rows {
		printRow(row...)
	}
}
