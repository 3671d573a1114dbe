// Command poolweb holds GPUs on a Slurm cluster and leases them to work. A link
// to it named pool has the same commands.
package main

import (
	"os"

	"github.com/poolweb/poolweb/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args))
}
