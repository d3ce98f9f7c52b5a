// Command chaos finds out whether a lock or scheduler survives faults.
package main

import "github.com/dining-chaos/chaos/harness/cli"

func main() { cli.Main() }
