// The Go contenders of the benchmark, in one program so that they are linked once.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
)

func main() {
	style := flag.String("style", "", "common, tuned or floor")
	concurrency := flag.Int("concurrency", 16, "passes at once; for the floor, requests at once")
	flag.Parse()
	styles := map[string]func(context.Context, *rest.Config, int) error{"common": common, "tuned": tuned, "floor": floor}
	run, known := styles[*style]
	if !known {
		exit(fmt.Errorf("--style must be common, tuned or floor, not %q", *style))
	}
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil)))
	addBundles(scheme.Scheme)
	config := ctrl.GetConfigOrDie()
	config.QPS = -1
	if err := run(ctrl.SetupSignalHandler(), config, *concurrency); err != nil {
		exit(err)
	}
}

func exit(err error) {
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}
