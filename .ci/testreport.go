// Command testreport reads "go test -json" and prints each package's result and
// the output of the tests that did not pass. It fails if any test was skipped.
package main

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

type event struct{ Action, Package, Test, Output string }

func main() {
	tests := map[string]int{}       // by outcome
	pending := map[string][]event{} // by package: output of tests that have not passed
	events := jsontext.NewDecoder(os.Stdin)
	for {
		var e event
		if err := json.UnmarshalDecode(events, &e); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			fmt.Println("read go test's events:", err)
			os.Exit(1)
		}
		switch e.Action {
		case "build-output":
			fmt.Print(e.Output)
		case "output":
			if e.Output != "PASS\n" {
				pending[e.Package] = append(pending[e.Package], e)
			}
		case "pass", "fail", "skip":
			if e.Test == "" {
				for _, line := range pending[e.Package] {
					fmt.Print(line.Output)
				}
				continue
			}
			tests[e.Action]++
			if e.Action == "pass" {
				pending[e.Package] = slices.DeleteFunc(pending[e.Package], func(line event) bool { return line.Test == e.Test })
			}
		}
	}
	fmt.Printf("%d tests passed, %d failed, %d skipped\n", tests["pass"], tests["fail"], tests["skip"])
	if tests["pass"] == 0 || tests["fail"]+tests["skip"] > 0 {
		os.Exit(1)
	}
}
