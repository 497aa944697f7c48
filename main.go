// Tidemark imports Zeebe's records and OSDU's into a search cluster, as Temporal workflows, and serves them.
package main

import (
	"os"

	"github.com/tidemark-project/tidemark/starter"
)

func main() { os.Exit(starter.Main()) }
