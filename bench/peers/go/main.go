// The Go contenders of the benchmark, in one program so that they are linked once.
package main

import (
	"flag"
	"fmt"
)

func main() {
	style := flag.String("style", "", "common, tuned or floor")
	concurrency := flag.Int("concurrency", 16, "passes at once; for the floor, requests at once")
	flag.Parse()
	run, known := map[string]contender{"common": common, "tuned": tuned, "floor": floor}[*style]
	if !known {
		exit(fmt.Errorf("--style must be common, tuned or floor, not %q", *style))
	}
	start(run, *concurrency)
}
